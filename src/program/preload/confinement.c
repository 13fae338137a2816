/* The calls by which a program confines itself, or makes a process past libc's fork(). */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdarg.h>

#include "program/preload/waits.h"
#include "program/runtime/names.h"
#include "program/runtime/process.h"
#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/sampler.h"

/* A filter that cannot be read is only a probe for what the kernel supports. */
static bool can_punish(const struct sock_fprog *program)
{
    if (!memory_is_readable(program, sizeof *program) ||
        !memory_is_readable(program->filter, program->len * sizeof *program->filter))
        return false;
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

/* The timers go on under a filter that lets their signal be handled. */
static void before_confinement(bool is_strict, uintptr_t filter_address)
{
    const struct sock_fprog *program = (const void *)filter_address;
    if (!link_is_own() || (!is_strict && !can_punish(program)))
        return;
    if (!is_strict && allows_the_least(program) && filter_add(program))
        return;
    if (sampler_signal())
        report_sampler(OBSTACLE_SECCOMP);
    sampler_stop();
    /* Strict mode also takes away the CPU's counter, which markers would read. */
    if (is_strict)
        link_abandon();
    is_confined = true;
    filter_forbid_all();
}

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

    if (option == PR_SET_SECCOMP)
        before_confinement(arguments[0] == SECCOMP_MODE_STRICT, arguments[1]);
    /* Takes away the CPU's counter, as strict mode does. */
    if (option == PR_SET_TSC && arguments[0] == PR_TSC_SIGSEGV)
        before_confinement(true, 0);
    int result = ORIGINAL(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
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
};

static PASSES_ON int start_clone(void *copied)
{
    const struct clone_start *start = copied;
    process_continue_in_child();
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
    return ORIGINAL(clone)(start_clone, stack, flags, &(struct clone_start){routine, argument},
                           rest[0], rest[1], rest[2]);
}

/* libc has no wrapper for seccomp(). */
long hook_syscall(long number, ...)
{
    va_list given;
    va_start(given, number);
    long a = va_arg(given, long), b = va_arg(given, long), c = va_arg(given, long);
    long d = va_arg(given, long), e = va_arg(given, long), f = va_arg(given, long);
    va_end(given);

    /* Strict mode with flags is another probe. */
    unsigned operation = a, flags = b;
    if (number == SYS_seccomp && (operation == SECCOMP_SET_MODE_FILTER ||
                                  (operation == SECCOMP_SET_MODE_STRICT && flags == 0)))
        before_confinement(operation == SECCOMP_SET_MODE_STRICT, c);
    if (system_call_may_wait(number))
        return waiting_system_call(number, (long[]){a, b, c, d, e, f});
    bool is_fork = number == SYS_clone && makes_a_process(a) && !b;
    if (is_fork)
        process_prepare_fork();
    long result = ORIGINAL(syscall)(number, a, b, c, d, e, f);
    if (is_fork && result == 0)
        process_continue_in_child();
    return result;
}
