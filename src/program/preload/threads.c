#include "program/preload/threads.h"

#include "program/preload/waits.h"
#include "program/runtime/names.h"
#include "program/runtime/process.h"
#include "program/runtime/safe/sampler.h"
#include "program/runtime/thread_life.h"
#include "program/runtime/waits/touches.h"

int threads_start(__typeof__(&pthread_create) create, pthread_t *handle,
                  const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    process_look_for_interpreter(0);
    struct thread *thread = thread_prepare(attributes, routine, argument);
    uint64_t exposed = sampler_expose();
    int result =
        create(handle, attributes, thread ? thread_run : routine, thread ? thread : argument);
    sampler_conceal(exposed);
    if (thread && result != 0)
        thread_release(thread);
    return result;
}

/* The two kinds of start routine differ only in how much of the result register counts. */
int threads_start_c11(__typeof__(&thrd_create) create, thrd_t *handle, thrd_start_t routine,
                      void *argument)
{
    struct thread *thread = thread_prepare(NULL, (void *)routine, argument);
    uint64_t exposed = sampler_expose();
    int result =
        create(handle, thread ? (void *)thread_run : (void *)routine, thread ? thread : argument);
    sampler_conceal(exposed);
    if (thread && result != thrd_success)
        thread_release(thread);
    return result;
}

int hook_pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                        void *(*routine)(void *), void *argument)
{
    return threads_start(ORIGINAL(pthread_create), handle, attributes, routine, argument);
}

int hook_thrd_create(thrd_t *handle, thrd_start_t routine, void *argument)
{
    return threads_start_c11(ORIGINAL(thrd_create), handle, routine, argument);
}

/* A thread's clock id is made of its tid, which libc gives out in no other way. 0 if it has ended.
 */
static int32_t id_of(pthread_t handle)
{
    clockid_t clock;
    return handle && link_current() && pthread_getcpuclockid(handle, &clock) == 0 ? ~(clock >> 3)
                                                                                  : 0;
}

int hook_pthread_setname_np(pthread_t handle, const char *name)
{
    int result = ORIGINAL(pthread_setname_np)(handle, name);
    if (result == 0 && id_of(handle))
        names_report_kernel_name(id_of(handle), name);
    return result;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): lists of parameters */
#define JOIN_HOOK(name, parameters, arguments, outcome, ...)                   \
    int hook_##name parameters                                                 \
    {                                                                          \
        BEGIN_WAIT(name, CALL_JOIN, SYS_futex, id_of(handle), 0, __VA_ARGS__); \
        int result = original arguments;                                       \
        waiting_end(&call, outcome(result));                                   \
        if (result == 0)                                                       \
            touch_report_end(MEDIUM_THREAD_END, (uintptr_t)handle, ROLE_TAKE); \
        return result;                                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
JOIN_HOOK(pthread_join, (pthread_t handle, void **value), (handle, value), BY_RESULT)
JOIN_HOOK(pthread_tryjoin_np, (pthread_t handle, void **value), (handle, value), BY_RESULT)
JOIN_HOOK(pthread_timedjoin_np, (pthread_t handle, void **value, const struct timespec *time),
          (handle, value, time), BY_RESULT, UNTIL(time))
JOIN_HOOK(pthread_clockjoin_np,
          (pthread_t handle, void **value, clockid_t clock, const struct timespec *time),
          (handle, value, clock, time), BY_RESULT, UNTIL(time))
JOIN_HOOK(thrd_join, (thrd_t handle, int *value), (handle, value), BY_C11_RESULT)
/* clang-format on */
