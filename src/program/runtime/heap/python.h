/* CPython's objects, which it carves from arenas of its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * For code that has just mapped memory. The first time that it is an interpreter's, that has chosen
 * its allocators and is making its first arena: this puts hooks on them, and returns true.
 */
bool python_heap_notice(uintptr_t code);
