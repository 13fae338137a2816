#include "common/proc/optional_call.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSTEM_CALL_NUMBERS 1024

enum verdict {
    UNTRIED,
    HARMLESS,
    FATAL
};

static long call(long number, const long a[6])
{
    return syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static enum verdict try_in_child(const short *numbers, size_t count, const long arguments[6])
{
    if (prctl(PR_GET_SECCOMP) <= 0)
        return HARMLESS;
    /* With no exit signal, it is seen by no other wait(). */
    long pid = syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (pid == 0) {
        prctl(PR_SET_DUMPABLE, 0); /* RLIMIT_CORE would not stop a core that goes to a pipe */
        signal(SIGSYS, SIG_DFL);
        for (size_t i = 0; i < count; i++)
            call(numbers[i], arguments);
        syscall(SYS_exit_group, 0);
    }
    int status;
    if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)) < 0)
        return UNTRIED;
    return status ? FATAL : HARMLESS;
}

long optional_call(long number, const long arguments[6])
{
    static _Atomic unsigned char verdicts[SYSTEM_CALL_NUMBERS];
    if (verdicts[number] == UNTRIED)
        verdicts[number] = try_in_child(&(short){(short)number}, 1, arguments);
    if (verdicts[number] == HARMLESS)
        return call(number, arguments);
    errno = EPERM;
    return -1;
}

uint64_t calls_find_fatal(const short *numbers, size_t count)
{
    static const long refused[6] = {-1};
    uint64_t fatal = 0;
    bool is_any = try_in_child(numbers, count, refused) == FATAL;
    for (size_t i = 0; is_any && i < count; i++)
        fatal |= (uint64_t)(try_in_child(&numbers[i], 1, refused) == FATAL) << i;
    return fatal;
}
