/* The calls that wait on a word in memory, and those that end such a wait. */
#include <linux/futex.h>

#include "program/preload/lock_signs.h"
#include "program/preload/waits.h"
#include "program/runtime/waits/touches.h"

#define TIME const struct timespec *

/* A waiter in another process is not counted here. */
static inline bool may_have_waiters(const void *object, enum lock_sign is_shared)
{
    return waiting_is_likely(object) || lock_shows(object, is_shared);
}

static inline bool semaphore_is_open(sem_t *semaphore)
{
    int value = 0;
    sem_getvalue(semaphore, &value);
    return value > 0;
}

/* The slow part is a function of its own, so that the quick one needs no frame. */
/* NOLINTBEGIN(bugprone-macro-parentheses): lists of parameters */
#define ACQUIRING_HOOK(name, parameters, arguments, outcome, medium, quick_way, ...) \
    static WAITS_FOR_HOOK int slow_##name parameters                                 \
    {                                                                                \
        if (medium == MEDIUM_MUTEX)                                                  \
            lock_sign_learn(MUTEX_IS_HELD);                                          \
        BEGIN_WAIT(name, CALL_MEMORY, SYS_futex, object, medium, __VA_ARGS__);       \
        int result = original arguments;                                             \
        waiting_end(&call, outcome(result));                                         \
        return result;                                                               \
    }                                                                                \
    int hook_##name parameters                                                       \
    {                                                                                \
        quick_way;                                                                   \
        return slow_##name arguments;                                                \
    }
#define MUTEX_HOOK(name, parameters, arguments, outcome, ...)                   \
    ACQUIRING_HOOK(name, parameters, arguments, outcome, MEDIUM_MUTEX,          \
                   if (__builtin_expect(!lock_shows(object, MUTEX_IS_HELD),     \
                                        true)) return ORIGINAL(name) arguments, \
                   __VA_ARGS__)
#define SEMAPHORE_HOOK(name, parameters, arguments, ...)                    \
    ACQUIRING_HOOK(name, parameters, arguments, BY_ERRNO, MEDIUM_SEMAPHORE, \
                   if (semaphore_is_open(object)) return ORIGINAL(name) arguments, __VA_ARGS__)
#define RWLOCK_HOOK(name, attempt)                                                        \
    ACQUIRING_HOOK(name, (pthread_rwlock_t * object), (object), BY_RESULT, MEDIUM_RWLOCK, \
                   if (ORIGINAL(attempt)(object) == 0) return 0)
#define TIMED_RWLOCK_HOOK(name, parameters, arguments) \
    ACQUIRING_HOOK(name, parameters, arguments, BY_RESULT, MEDIUM_RWLOCK, , UNTIL(time))
#define CONDITION_HOOK(name, parameters, arguments, outcome, ...)          \
    ACQUIRING_HOOK(name, parameters, arguments, outcome, MEDIUM_CONDITION, \
                   if (may_have_waiters(mutex, MUTEX_IS_SHARED))           \
                       touch_report(MEDIUM_MUTEX, (uintptr_t)mutex),       \
                   __VA_ARGS__)
#define RELEASING_HOOK(name, type, medium, is_shared)                         \
    static WAITS_FOR_HOOK int slow_##name(type *object)                       \
    {                                                                         \
        lock_sign_learn(is_shared);                                           \
        if (may_have_waiters(object, is_shared))                              \
            touch_report_lock(medium, object, lock_shows(object, is_shared)); \
        return ORIGINAL(name)(object);                                        \
    }                                                                         \
    int hook_##name(type *object)                                             \
    {                                                                         \
        return __builtin_expect(may_have_waiters(object, is_shared), false)   \
                   ? slow_##name(object)                                      \
                   : ORIGINAL(name)(object);                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
MUTEX_HOOK(pthread_mutex_lock, (pthread_mutex_t *object), (object), BY_RESULT)
MUTEX_HOOK(pthread_mutex_timedlock, (pthread_mutex_t *object, TIME time), (object, time), BY_RESULT,
           UNTIL(time))
MUTEX_HOOK(pthread_mutex_clocklock, (pthread_mutex_t *object, clockid_t clock, TIME time),
           (object, clock, time), BY_RESULT, UNTIL(time))
MUTEX_HOOK(mtx_lock, (mtx_t *object), (object), BY_C11_RESULT)
MUTEX_HOOK(mtx_timedlock, (mtx_t *object, TIME time), (object, time), BY_C11_RESULT, UNTIL(time))
TIMED_RWLOCK_HOOK(pthread_rwlock_timedrdlock, (pthread_rwlock_t *object, TIME time), (object, time))
TIMED_RWLOCK_HOOK(pthread_rwlock_timedwrlock, (pthread_rwlock_t *object, TIME time), (object, time))
TIMED_RWLOCK_HOOK(pthread_rwlock_clockrdlock,
                  (pthread_rwlock_t *object, clockid_t clock, TIME time), (object, clock, time))
TIMED_RWLOCK_HOOK(pthread_rwlock_clockwrlock,
                  (pthread_rwlock_t *object, clockid_t clock, TIME time), (object, clock, time))
RWLOCK_HOOK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock)
RWLOCK_HOOK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock)
SEMAPHORE_HOOK(sem_wait, (sem_t *object), (object))
SEMAPHORE_HOOK(sem_timedwait, (sem_t *object, TIME time), (object, time), UNTIL(time))
SEMAPHORE_HOOK(sem_clockwait, (sem_t *object, clockid_t clock, TIME time), (object, clock, time),
               UNTIL(time))
CONDITION_HOOK(pthread_cond_wait, (pthread_cond_t *object, pthread_mutex_t *mutex), (object, mutex),
               BY_RESULT)
CONDITION_HOOK(pthread_cond_timedwait, (pthread_cond_t *object, pthread_mutex_t *mutex, TIME time),
               (object, mutex, time), BY_RESULT, UNTIL(time))
CONDITION_HOOK(pthread_cond_clockwait,
               (pthread_cond_t *object, pthread_mutex_t *mutex, clockid_t clock, TIME time),
               (object, mutex, clock, time), BY_RESULT, UNTIL(time))
CONDITION_HOOK(cnd_wait, (cnd_t *object, mtx_t *mutex), (object, mutex), BY_C11_RESULT)
CONDITION_HOOK(cnd_timedwait, (cnd_t *object, mtx_t *mutex, TIME time), (object, mutex, time),
               BY_C11_RESULT, UNTIL(time))
ACQUIRING_HOOK(pthread_barrier_wait, (pthread_barrier_t *object), (object), BY_RESULT,
               MEDIUM_BARRIER, touch_report(MEDIUM_BARRIER, (uintptr_t)object))

RELEASING_HOOK(mtx_unlock, mtx_t, MEDIUM_MUTEX, MUTEX_IS_SHARED)
RELEASING_HOOK(cnd_signal, cnd_t, MEDIUM_CONDITION, CONDITION_IS_SHARED)
RELEASING_HOOK(cnd_broadcast, cnd_t, MEDIUM_CONDITION, CONDITION_IS_SHARED)
RELEASING_HOOK(pthread_mutex_unlock, pthread_mutex_t, MEDIUM_MUTEX, MUTEX_IS_SHARED)
RELEASING_HOOK(pthread_rwlock_unlock, pthread_rwlock_t, MEDIUM_RWLOCK, RWLOCK_IS_SHARED)
RELEASING_HOOK(pthread_cond_signal, pthread_cond_t, MEDIUM_CONDITION, CONDITION_IS_SHARED)
RELEASING_HOOK(pthread_cond_broadcast, pthread_cond_t, MEDIUM_CONDITION, CONDITION_IS_SHARED)
RELEASING_HOOK(sem_post, sem_t, MEDIUM_SEMAPHORE, SEMAPHORE_IS_SHARED)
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
               number, at[0], MEDIUM_FUTEX,
               !is_wait                  ? TIMEOUT_NONE
               : operation == FUTEX_WAIT ? TIMEOUT_SPAN
                                         : TIMEOUT_INSTANT,
               .time = (const void *)at[3]);
    long result = original(number, at[0], at[1], at[2], at[3], at[4], at[5]);
    waiting_end(&call, BY_ERRNO(result));
    return result;
}
