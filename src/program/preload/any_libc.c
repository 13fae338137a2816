/*
 * The preload library enters programs whose glibc may be much older than the one it was built with,
 * and a symbol version that the loader misses would keep them from starting. So these functions,
 * which are recent or once lay in other libraries, are looked up when they are first called.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

#include "program/runtime/safe/system.h"
#include "program/runtime/symbols.h"

extern void *__libc_stack_end;

#define FORWARD(type, name, parameters, arguments, if_missing) \
    type forward_##name parameters __asm__(#name);             \
    type forward_##name parameters                             \
    {                                                          \
        static void *_Atomic known;                            \
        __typeof__(name) *found = atomic_load(&known);         \
        if (!found)                                            \
            known = found = symbol_find(#name);                \
        return found ? found arguments : (if_missing);         \
    }

/* The vector follows the count, the arguments and the environment, which may have shrunk. */
static unsigned long search_auxiliary_vector(unsigned long type)
{
    const unsigned long *at = __libc_stack_end;
    for (at += *at + 2; *at;)
        at++;
    while (!*at)
        at++;
    while (*at && *at != type)
        at += 2;
    return *at ? at[1] : 0;
}

/* clang-format off */
FORWARD(unsigned long, getauxval, (unsigned long type), (type), search_auxiliary_vector(type))
FORWARD(int, clock_gettime, (clockid_t clock, struct timespec *time), (clock, time),
        SYSTEM_CALL(clock_gettime, clock, time))
FORWARD(void *, memcpy, (void *to, const void *from, size_t size), (to, from, size),
        (cpu_copy(to, from, size), to))
FORWARD(int, dladdr, (const void *address, Dl_info *info), (address, info), 0)

/* A program without libpthread has one thread. */
FORWARD(int, pthread_mutex_trylock, (pthread_mutex_t *mutex), (mutex), 0)
FORWARD(int, pthread_key_create, (pthread_key_t *key, void (*end)(void *)), (key, end), ENOSYS)
FORWARD(int, pthread_setspecific, (pthread_key_t key, const void *value), (key, value), ENOSYS)
FORWARD(int, pthread_getcpuclockid, (pthread_t thread, clockid_t *clock), (thread, clock), ENOSYS)
FORWARD(int, pthread_getattr_np, (pthread_t thread, pthread_attr_t *all), (thread, all), ENOSYS)
FORWARD(int, pthread_attr_getstacksize, (const pthread_attr_t *all, size_t *size), (all, size),
        ENOSYS)
FORWARD(int, pthread_attr_getstack, (const pthread_attr_t *all, void **low, size_t *size),
        (all, low, size), ENOSYS)
/* clang-format on */
