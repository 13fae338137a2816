/* Takes the calling thread's Python frames, at any point of the interpreter's work. */
#pragma once

#include "common/wire/python/walk.h"

/* The interpreter is copied. Any but the first is ignored. */
void python_adopt(const struct python *python);
