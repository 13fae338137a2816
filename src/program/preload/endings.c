/* How processes end: this one, and its children, whose killing only their parent can report. */
#include "program/preload/waits.h"
#include "program/runtime/process.h"
#include "program/runtime/safe/facts.h"
#include "program/runtime/waits/touches.h"

static void end_wait(const struct waiting_call *call, pid_t child, const int *status)
{
    bool has_ended = child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status));
    if (has_ended)
        report_value(RECORD_CHILD_EXIT, child, *status & 0xffff);
    waiting_end(call, child < 0 ? -errno : has_ended ? child : 0);
    if (has_ended || child == 0)
        touch_report_end(MEDIUM_PROCESS_END, child, has_ended ? ROLE_TAKE : ROLE_REFUSED);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): lists of parameters */
#define CHILD_HOOK(name, parameters, arguments)        \
    pid_t hook_##name parameters                       \
    {                                                  \
        int own = 0, *status = wanted ?: &own;         \
        BEGIN_WAIT(name, CALL_CHILD, SYS_wait4, 0, 0); \
        pid_t child = original arguments;              \
        end_wait(&call, child, status);                \
        return child;                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
CHILD_HOOK(wait, (int *wanted), (status))
CHILD_HOOK(waitpid, (pid_t pid, int *wanted, int options), (pid, status, options))
CHILD_HOOK(wait3, (int *wanted, int options, struct rusage *usage), (status, options, usage))
CHILD_HOOK(wait4, (pid_t pid, int *wanted, int options, struct rusage *usage),
           (pid, status, options, usage))
/* clang-format on */

static int status_of(const siginfo_t *info)
{
    if (info->si_code == CLD_EXITED)
        return W_EXITCODE(info->si_status, 0);
    if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
        return info->si_status | (info->si_code == CLD_DUMPED ? WCOREFLAG : 0);
    return W_STOPCODE(SIGSTOP);
}

int hook_waitid(idtype_t type, id_t id, siginfo_t *wanted_info, int options)
{
    siginfo_t own_info, *info = wanted_info ? wanted_info : &own_info;
    BEGIN_WAIT(waitid, CALL_CHILD, SYS_waitid, 0, 0);
    int result = original(type, id, info, options);
    end_wait(&call, result == 0 ? info->si_pid : -1, &(int){result == 0 ? status_of(info) : 0});
    return result;
}

void hook__exit(int exit_code)
{
    process_exit(exit_code);
    ORIGINAL(_exit)(exit_code);
    __builtin_unreachable();
}

void hook__Exit(int exit_code)
{
    hook__exit(exit_code);
    __builtin_unreachable();
}
