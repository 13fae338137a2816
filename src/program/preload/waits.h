/* How a hook on a call that can wait is written. */
#pragma once

#include <errno.h>

#include "program/preload/hooks.h"
#include "program/runtime/waits/waiting.h"

/* A timeout may follow, by one of the macros below. */
#define BEGIN_WAIT(name, kind_, number, object_, detail_, ...) \
    __typeof__(&hook_##name) original = ORIGINAL(name);        \
    struct waiting_call call;                                  \
    call.kind = (kind_);                                       \
    call.system_call = (number);                               \
    call.object = (uintptr_t)(object_);                        \
    call.detail = (uintptr_t)(detail_);                        \
    call.function = original;                                  \
    call.caller = __builtin_return_address(0);                 \
    call.timeout = (struct timeout){__VA_ARGS__};              \
    waiting_begin(&call)

#define AFTER_MICROSECONDS(count)                     \
    (count) < 0 ? TIMEOUT_NONE : TIMEOUT_NANOSECONDS, \
    {                                                 \
        (count) * UINT64_C(1000)                      \
    }
#define AFTER_MILLISECONDS(count) AFTER_MICROSECONDS((count)*INT64_C(1000))
#define AFTER(span) TIMEOUT_SPAN, .time = (span)
#define UNTIL(instant) TIMEOUT_INSTANT, .time = (instant)

/* The ways in which libc tells of a failure. */
#define BY_ERRNO(result) ((result) < 0 ? -errno : (long)(result))
#define BY_RESULT(result) (-(long)(result))
#define BY_C11_RESULT(result) ((result) == thrd_timedout ? -ETIMEDOUT : 0)

/* NOLINTBEGIN(bugprone-macro-parentheses): types and lists of parameters */
#define WAITING_HOOK(type, name, parameters, arguments, outcome, ...) \
    type hook_##name parameters                                       \
    {                                                                 \
        BEGIN_WAIT(name, __VA_ARGS__);                                \
        type result = original arguments;                             \
        waiting_end(&call, outcome(result));                          \
        return result;                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* aarch64 has only the newer calls. */
#ifndef SYS_poll
#define SYS_poll SYS_ppoll
#define SYS_epoll_wait SYS_epoll_pwait
#define SYS_pause SYS_ppoll
#endif

/* The rest of hook_syscall(), for the numbers of calls that can wait or wake. */
bool system_call_may_wait(long number);
long waiting_system_call(long number, const long arguments[6]);

/* stdio calls the kernel past the hooks. This puts them into its tables, if they are as expected.
 */
void stdio_install_hooks(void);
