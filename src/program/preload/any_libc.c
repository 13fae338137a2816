/*
 * The preload library enters programs that have musl, or a glibc much older than the one it was
 * built with, and a symbol or version that the loader misses would keep them from starting. So
 * these functions, which some lack or once had elsewhere, are looked up when they are first called.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "program/runtime/safe/signal_stack.h"
#include "program/runtime/safe/symbols.h"
#include "program/runtime/safe/system.h"

typedef void fork_handler(void);
int __register_atfork(fork_handler *before, fork_handler *parent, fork_handler *child,
                      void *object);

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
    const unsigned long *at = *(void **)symbol_find("__libc_stack_end");
    for (at += *at + 2; *at;)
        at++;
    while (!*at)
        at++;
    while (*at && *at != type)
        at += 2;
    return *at ? at[1] : 0;
}

#define NEXT(name) ((__typeof__(&(name)))symbol_find_next(#name))

/* clang-format off */
FORWARD(int, __sigaction, (int signal, const struct sigaction *action, struct sigaction *old),
        (signal, action, old), NEXT(sigaction)(signal, action, old))
FORWARD(int, __register_atfork,
        (fork_handler *before, fork_handler *parent, fork_handler *child, void *object),
        (before, parent, child, object), NEXT(pthread_atfork)(before, parent, child))
FORWARD(int, on_exit, (void (*handler)(int, void *), void *argument), (handler, argument), ENOSYS)
FORWARD(int, sem_getvalue, (sem_t *semaphore, int *value), (semaphore, value), ENOSYS)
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
