/*
 * The calls that wait on a word in memory. The first word of a mutex or a semaphore tells whether a
 * call is likely to wait or wake. That is only a hint: were it wrong, wakers would stay unknown.
 */
#include <linux/futex.h>

#include "program/preload/waits.h"
#include "program/runtime/waits/touches.h"

#define TIME const struct timespec *

static inline int word_of(const void *object, size_t index)
{
    return __atomic_load_n((const int *)object + index, __ATOMIC_RELAXED);
}

static inline bool mutex_has_waiters(const pthread_mutex_t *mutex)
{
    return word_of(mutex, 0) == 2 || (word_of(mutex, 0) & FUTEX_WAITERS);
}

/* The slow part is a function of its own, so that the quick one needs no frame. */
/* NOLINTBEGIN(bugprone-macro-parentheses): lists of parameters */
#define ACQUIRING_HOOK(name, parameters, arguments, outcome, medium, quick_way) \
    static WAITS_FOR_HOOK int slow_##name parameters                            \
    {                                                                           \
        BEGIN_WAIT(name, CALL_MEMORY, SYS_futex, object, medium);               \
        int result = original arguments;                                        \
        waiting_end(&call, outcome(result));                                    \
        return result;                                                          \
    }                                                                           \
    int hook_##name parameters                                                  \
    {                                                                           \
        quick_way;                                                              \
        return slow_##name arguments;                                           \
    }
#define MUTEX_HOOK(name, parameters, arguments)                                           \
    ACQUIRING_HOOK(name, parameters, arguments, BY_RESULT, MEDIUM_MUTEX,                  \
                   if (__builtin_expect(!word_of(object, 0), true)) return ORIGINAL(name) \
                       arguments)
#define SEMAPHORE_HOOK(name, parameters, arguments)                         \
    ACQUIRING_HOOK(name, parameters, arguments, BY_ERRNO, MEDIUM_SEMAPHORE, \
                   if (word_of(object, 0)) return ORIGINAL(name) arguments)
#define RWLOCK_HOOK(name, attempt)                                                        \
    ACQUIRING_HOOK(name, (pthread_rwlock_t * object), (object), BY_RESULT, MEDIUM_RWLOCK, \
                   if (ORIGINAL(attempt)(object) == 0) return 0)
#define CONDITION_HOOK(name, parameters, arguments)                          \
    ACQUIRING_HOOK(name, parameters, arguments, BY_RESULT, MEDIUM_CONDITION, \
                   if (mutex_has_waiters(mutex)) touch_report(MEDIUM_MUTEX, (uintptr_t)mutex))
#define RELEASING_HOOK(name, type, medium, has_waiters)                       \
    static WAITS_FOR_HOOK int slow_##name(type *object)                       \
    {                                                                         \
        touch_report(medium, (uintptr_t)object);                              \
        return ORIGINAL(name)(object);                                        \
    }                                                                         \
    int hook_##name(type *object)                                             \
    {                                                                         \
        return __builtin_expect(has_waiters, false) ? slow_##name(object)     \
                                                    : ORIGINAL(name)(object); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* A waiter in another process is not counted here. */
#define CONDITION_HAS_WAITERS (waiting_is_likely(object) || object->__data.__wrefs >> 3)

/* clang-format off */
MUTEX_HOOK(pthread_mutex_lock, (pthread_mutex_t *object), (object))
MUTEX_HOOK(pthread_mutex_timedlock, (pthread_mutex_t *object, TIME time), (object, time))
RWLOCK_HOOK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock)
RWLOCK_HOOK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock)
SEMAPHORE_HOOK(sem_wait, (sem_t *object), (object))
SEMAPHORE_HOOK(sem_timedwait, (sem_t *object, TIME time), (object, time))
SEMAPHORE_HOOK(sem_clockwait, (sem_t *object, clockid_t clock, TIME time), (object, clock, time))
CONDITION_HOOK(pthread_cond_wait, (pthread_cond_t *object, pthread_mutex_t *mutex), (object, mutex))
CONDITION_HOOK(pthread_cond_timedwait, (pthread_cond_t *object, pthread_mutex_t *mutex, TIME time),
               (object, mutex, time))
CONDITION_HOOK(pthread_cond_clockwait,
               (pthread_cond_t *object, pthread_mutex_t *mutex, clockid_t clock, TIME time),
               (object, mutex, clock, time))
ACQUIRING_HOOK(pthread_barrier_wait, (pthread_barrier_t *object), (object), BY_RESULT, MEDIUM_FUTEX,
               touch_report(MEDIUM_FUTEX, (uintptr_t)object))

RELEASING_HOOK(pthread_mutex_unlock, pthread_mutex_t, MEDIUM_MUTEX, mutex_has_waiters(object))
RELEASING_HOOK(pthread_rwlock_unlock, pthread_rwlock_t, MEDIUM_RWLOCK, waiting_is_likely(object))
RELEASING_HOOK(pthread_cond_signal, pthread_cond_t, MEDIUM_CONDITION, CONDITION_HAS_WAITERS)
RELEASING_HOOK(pthread_cond_broadcast, pthread_cond_t, MEDIUM_CONDITION, CONDITION_HAS_WAITERS)
RELEASING_HOOK(sem_post, sem_t, MEDIUM_SEMAPHORE, word_of(object, 1) != 0)
/* clang-format on */

/* Conditions have an older version, with another layout. All calls must get the same one. */
int hook_pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
    return ORIGINAL(pthread_cond_init)(condition, attributes);
}

int hook_pthread_cond_destroy(pthread_cond_t *condition)
{
    return ORIGINAL(pthread_cond_destroy)(condition);
}

int hook_pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
    return ORIGINAL(pthread_rwlock_tryrdlock)(lock);
}

int hook_pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
{
    return ORIGINAL(pthread_rwlock_trywrlock)(lock);
}

bool system_call_may_wait(long number)
{
    return number == SYS_futex || number == SYS_io_uring_enter || number == SYS_io_getevents ||
           number == SYS_nanosleep || number == SYS_clock_nanosleep;
}

WAITS_FOR_HOOK long waiting_system_call(long number, const long arguments[6])
{
    const long *at = arguments;
    int operation = number == SYS_futex ? (int)at[1] & FUTEX_CMD_MASK : -1;
    bool is_wait =
        operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET || operation == FUTEX_LOCK_PI;
    if (number == SYS_futex && !is_wait) {
        touch_report(MEDIUM_FUTEX, at[0]);
        return ORIGINAL(syscall)(number, at[0], at[1], at[2], at[3], at[4], at[5]);
    }
    bool is_sleep = number == SYS_nanosleep || number == SYS_clock_nanosleep;
    BEGIN_WAIT(syscall,
               is_wait    ? CALL_MEMORY
               : is_sleep ? CALL_SLEEP
                          : CALL_OTHER,
               number, at[0], MEDIUM_FUTEX);
    long result = original(number, at[0], at[1], at[2], at[3], at[4], at[5]);
    waiting_end(&call, BY_ERRNO(result));
    return result;
}
