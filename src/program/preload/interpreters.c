/*
 * dlopen() cannot be hooked, so a libpython or libjvm that is loaded late is noticed as it makes
 * its first locks.
 */
#include "program/preload/hooks.h"
#include "program/runtime/process.h"

int hook_pthread_condattr_init(pthread_condattr_t *attributes)
{
    process_look_for_interpreter((uintptr_t)__builtin_return_address(0));
    return ORIGINAL(pthread_condattr_init)(attributes);
}
