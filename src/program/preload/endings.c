/* How processes end: this one, and its children, whose killing only their parent can report. */
#include "program/preload/hooks.h"
#include "program/runtime/process.h"
#include "program/runtime/safe/facts.h"

static pid_t note_wait(pid_t child, const int *status)
{
    if (child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
        report_value(RECORD_CHILD_EXIT, child, *status & 0xffff);
    return child;
}

pid_t hook_wait(int *wanted)
{
    int *status = wanted ?: &(int){0};
    return note_wait(ORIGINAL(wait)(status), status);
}

pid_t hook_waitpid(pid_t pid, int *wanted, int options)
{
    int *status = wanted ?: &(int){0};
    return note_wait(ORIGINAL(waitpid)(pid, status, options), status);
}

pid_t hook_wait3(int *wanted, int options, struct rusage *usage)
{
    int *status = wanted ?: &(int){0};
    return note_wait(ORIGINAL(wait3)(status, options, usage), status);
}

pid_t hook_wait4(pid_t pid, int *wanted, int options, struct rusage *usage)
{
    int *status = wanted ?: &(int){0};
    return note_wait(ORIGINAL(wait4)(pid, status, options, usage), status);
}

int hook_waitid(idtype_t type, id_t id, siginfo_t *wanted_info, int options)
{
    siginfo_t own_info, *info = wanted_info ? wanted_info : &own_info;
    int result = ORIGINAL(waitid)(type, id, info, options);
    if (result == 0 && info->si_code == CLD_EXITED)
        note_wait(info->si_pid, &(int){W_EXITCODE(info->si_status, 0)});
    else if (result == 0 && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        note_wait(info->si_pid,
                  &(int){info->si_status | (info->si_code == CLD_DUMPED ? WCOREFLAG : 0)});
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
