/* What the runtime needs of the CPU. */
#pragma once

#if defined(__x86_64__)
#include "program/runtime/safe/cpu_x86_64.h"
#elif defined(__aarch64__)
#include "program/runtime/safe/cpu_aarch64.h"
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
