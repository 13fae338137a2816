/* The calls by which a program confines itself, or makes a process past libc's fork(). */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdarg.h>

#include "common/wire/recent_calls.h"
#include "program/preload/waits.h"
#include "program/runtime/files/files.h"
#include "program/runtime/names.h"
#include "program/runtime/process.h"
#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/sampler.h"
#include "program/runtime/waits/descriptors.h"

#ifndef PR_SET_SYSCALL_USER_DISPATCH
#define PR_SET_SYSCALL_USER_DISPATCH 59
#endif
#define NAMESPACES                                                                             \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | \
     CLONE_NEWCGROUP)

/* A filter that cannot be read is only a probe for what the kernel supports. */
static bool is_readable(const struct sock_fprog *program)
{
    return memory_is_readable(program, sizeof *program) &&
           memory_is_readable(program->filter, program->len * sizeof *program->filter);
}

static bool can_punish(const struct sock_fprog *program)
{
    for (const struct sock_filter *step = program->filter; step < program->filter + program->len;
         step++) {
        uint32_t action = step->k & SECCOMP_RET_ACTION_FULL;
        bool is_mild =
            action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_ERRNO || action == SECCOMP_RET_LOG;
        if (BPF_CLASS(step->code) == BPF_RET && (BPF_RVAL(step->code) != BPF_K || !is_mild))
            return true;
    }
    return false;
}

static bool allows_the_least(const struct sock_fprog *program)
{
    static const long calls[][7] = {{SYS_getpid},
                                    {SYS_gettid},
                                    {SYS_rt_sigreturn},
                                    {SYS_rt_sigprocmask, SIG_BLOCK, 0, 0, 8},
                                    {SYS_rt_sigprocmask, SIG_UNBLOCK, 0, 0, 8},
                                    {SYS_rt_sigaction, SIGURG, 0, 0, 8},
                                    {SYS_rt_sigaction, SIGWINCH, 0, 0, 8}};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (!filter_would_allow(program, calls[i][0], calls[i] + 1))
            return false;
    }
    return true;
}

static bool is_own_and_free(void)
{
    return membership.session.recorder.pid && may_call_kernel() &&
           (!link_current() || link_is_own());
}

/* From here on the runtime makes no system call. */
static void stand_back(enum obstacle obstacle, bool loses_counter)
{
    if (!is_own_and_free())
        return;
    if (sampler_signal())
        report_sampler(obstacle);
    sampler_stop();
    if (loses_counter) /* which markers would read */
        link_abandon();
    filter_forbid_all();
}

/* The timers go on under a filter that lets their signal be handled. Returns whether it is mild. */
static bool before_filter(const struct sock_fprog *program)
{
    if (!is_own_and_free() || !is_readable(program))
        return false;
    process_isolate();
    if (!can_punish(program))
        return true;
    struct filter *copy =
        allows_the_least(program)
            ? memory_map(NULL, sizeof *copy + program->len * sizeof *program->filter)
            : NULL;
    if (copy)
        filter_add(program, copy);
    else
        stand_back(OBSTACLE_SECCOMP, false);
    is_sandboxed = true;
    return false;
}

static void before_user_change(uid_t real, uid_t saved)
{
    static _Atomic uid_t latest = -1;
    uid_t user = real == (uid_t)-1 ? saved : real;
    if (user != (uid_t)-1 && user != (membership.is_common ? membership.session.uid : latest) &&
        link_is_own()) {
        latest = user;
        process_isolate();
    }
}

/* Returns whether the call is about to install a mild filter. */
static bool before_prctl(int option, unsigned long first, unsigned long second)
{
    if ((option == PR_SET_SECCOMP && first == SECCOMP_MODE_STRICT) ||
        (option == PR_SET_TSC && first == PR_TSC_SIGSEGV))
        stand_back(OBSTACLE_SECCOMP, true);
    else if (option == PR_SET_SYSCALL_USER_DISPATCH && first)
        stand_back(OBSTACLE_DISPATCH, false);
    return option == PR_SET_SECCOMP && first == SECCOMP_MODE_FILTER &&
           before_filter((const void *)second);
}

static bool before_system_call(long number, long a, long b, long c)
{
    switch (number) {
    case SYS_prctl:
        return before_prctl((int)a, b, c);
    case SYS_seccomp: /* for which libc has no function. Strict mode with flags is another probe. */
        if ((unsigned)a == SECCOMP_SET_MODE_FILTER)
            return before_filter((const void *)c);
        if ((unsigned)a == SECCOMP_SET_MODE_STRICT && !(unsigned)b)
            stand_back(OBSTACLE_SECCOMP, true);
        break;
    case SYS_setuid:
    case SYS_setreuid:
    case SYS_setresuid:
        before_user_change(a, number == SYS_setresuid ? c : -1);
        break;
    case SYS_unshare:
        if (a & NAMESPACES)
            process_isolate();
        break;
    case SYS_setns:
    case SYS_chroot:
    case SYS_pivot_root:
    case SYS_landlock_restrict_self:
        process_isolate();
        break;
    default:
        break;
    }
    return false;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): lists of parameters */
#define CONFINING_HOOK(name, parameters, arguments, a, b, c) \
    int hook_##name parameters                               \
    {                                                        \
        before_system_call(SYS_##name, a, b, c);             \
        return ORIGINAL(name) arguments;                     \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
CONFINING_HOOK(setuid, (uid_t user), (user), user, 0, 0)
CONFINING_HOOK(setreuid, (uid_t real, uid_t effective), (real, effective), real, effective, 0)
CONFINING_HOOK(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved),
               real, effective, saved)
CONFINING_HOOK(unshare, (int flags), (flags), flags, 0, 0)
CONFINING_HOOK(setns, (int descriptor, int type), (descriptor, type), 0, 0, 0)
CONFINING_HOOK(chroot, (const char *path), (path), 0, 0, 0)
/* clang-format on */

static void read_arguments(va_list given, unsigned long *arguments, size_t count)
{
    for (size_t i = 0; i < count; i++)
        arguments[i] = va_arg(given, unsigned long);
}

int hook_prctl(int option, ...)
{
    unsigned long arguments[4];
    va_list given;
    va_start(given, option);
    read_arguments(given, arguments, COUNT_OF(arguments));
    va_end(given);

    bool is_mild_filter = before_prctl(option, arguments[0], arguments[1]);
    int result = ORIGINAL(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
    if (is_mild_filter && result == 0)
        membership.session.mild_filters++;
    char name[16] = "";
    if (option == PR_SET_NAME && link_is_own() && SYSTEM_CALL(prctl, PR_GET_NAME, name) == 0)
        names_report_kernel_name(SYSTEM_CALL(gettid), name);
    return result;
}

static bool makes_a_process(unsigned long flags)
{
    return link_current() && !(flags & (CLONE_VM | CLONE_SETTLS));
}

struct clone_start {
    int (*routine)(void *);
    void *argument;
    bool is_isolated;
};

static PASSES_ON int start_clone(void *copied)
{
    const struct clone_start *start = copied;
    process_continue_in_child(start->is_isolated);
    return start->routine(start->argument);
}

int hook_clone(int (*routine)(void *), void *stack, int flags, void *argument, ...)
{
    unsigned long rest[3];
    va_list given;
    va_start(given, argument);
    read_arguments(given, rest, COUNT_OF(rest));
    va_end(given);
    if (!routine || !makes_a_process(flags))
        return ORIGINAL(clone)(routine, stack, flags, argument, rest[0], rest[1], rest[2]);
    process_prepare_fork();
    return ORIGINAL(clone)(start_clone, stack, flags,
                           &(struct clone_start){routine, argument, flags & NAMESPACES}, rest[0],
                           rest[1], rest[2]);
}

/* Of a call that goes on as fork() does, on the same stack. For any other, CLONE_VM. */
static unsigned long fork_flags(long number, long a, long b)
{
    const struct {
        uint64_t flags, unused[4], stack;
    } *given = (const void *)a;
    if (number == SYS_clone3 && link_current() && memory_is_readable(given, sizeof *given))
        return given->stack ? CLONE_VM : given->flags;
    return number == SYS_clone && !b ? a : CLONE_VM;
}

long hook_syscall(long number, ...)
{
    va_list given;
    va_start(given, number);
    long a = va_arg(given, long), b = va_arg(given, long), c = va_arg(given, long);
    long d = va_arg(given, long), e = va_arg(given, long), f = va_arg(given, long);
    va_end(given);

    if (system_call_may_wait(number))
        return waiting_system_call(number, (long[]){a, b, c, d, e, f});
    bool is_mild_filter = before_system_call(number, a, b, c);
    unsigned long flags = fork_flags(number, a, b);
    bool is_fork = makes_a_process(flags);
    if (is_fork)
        process_prepare_fork();
    long result = ORIGINAL(syscall)(number, a, b, c, d, e, f);
    if (is_fork && result == 0)
        process_continue_in_child(flags & NAMESPACES);
    else if (is_mild_filter && result >= 0)
        membership.session.mild_filters++;
    else if (number == SYS_pidfd_open && result >= 0 && link_current())
        descriptor_note_process((int)result, (int32_t)a);
    else if (result >= 0)
        files_note_system_call(number);
    return result;
}
