/*
 * Code that no unwind table covers: what a JIT compiler makes, and some assembly. It may not keep a
 * frame pointer, and then the frame record belongs to some caller. The call instructions decide,
 * where they can be read.
 */
#pragma once

#include "code/unwind/step.h"

typeof(*(struct walk){0}.without_table) step_without_table;
