/* How processes end: this one, and its children, whose killing only their parent can report. */
#include "program/preload/hooks.h"
#include "program/runtime/process.h"
#include "program/runtime/safe/facts.h"

static pid_t note_wait(pid_t child, int status, int *wanted_status)
{
    if (child <= 0)
        return child;
    if (wanted_status)
        *wanted_status = status;
    if (WIFEXITED(status) || WIFSIGNALED(status))
        report_value(RECORD_CHILD_EXIT, child, status & 0xffff);
    return child;
}

pid_t hook_wait(int *wanted_status)
{
    int status = 0;
    pid_t child = ORIGINAL(wait)(&status);
    return note_wait(child, status, wanted_status);
}

pid_t hook_waitpid(pid_t pid, int *wanted_status, int options)
{
    int status = 0;
    pid_t child = ORIGINAL(waitpid)(pid, &status, options);
    return note_wait(child, status, wanted_status);
}

pid_t hook_wait3(int *wanted_status, int options, struct rusage *usage)
{
    int status = 0;
    pid_t child = ORIGINAL(wait3)(&status, options, usage);
    return note_wait(child, status, wanted_status);
}

pid_t hook_wait4(pid_t pid, int *wanted_status, int options, struct rusage *usage)
{
    int status = 0;
    pid_t child = ORIGINAL(wait4)(pid, &status, options, usage);
    return note_wait(child, status, wanted_status);
}

int hook_waitid(idtype_t type, id_t id, siginfo_t *wanted_info, int options)
{
    siginfo_t own_info, *info = wanted_info ? wanted_info : &own_info;
    int result = ORIGINAL(waitid)(type, id, info, options);
    if (result == 0 && info->si_code == CLD_EXITED)
        note_wait(info->si_pid, W_EXITCODE(info->si_status, 0), NULL);
    else if (result == 0 && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        note_wait(info->si_pid, info->si_status | (info->si_code == CLD_DUMPED ? WCOREFLAG : 0),
                  NULL);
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
