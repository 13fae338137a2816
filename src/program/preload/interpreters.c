/* dlopen() cannot be hooked, so a libpython that is loaded late is noticed as it makes its locks.
 */
#include "program/preload/hooks.h"
#include "program/runtime/process.h"

int hook_pthread_condattr_setclock(pthread_condattr_t *attributes, clockid_t clock)
{
    process_look_for_interpreter((uintptr_t)__builtin_return_address(0));
    return ORIGINAL(pthread_condattr_setclock)(attributes, clock);
}
