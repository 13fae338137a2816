#include "commands/recorder/witness.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "record/proc/proc.h"

#define SEEN_SIZE (NSIG * sizeof(uint64_t))
#define PATIENCE (30 * MILLISECOND)
#define SAME_OCCASION (100 * MILLISECOND)

static _Noreturn void watch(const struct witness *witness, char **command, pid_t recorder)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    closefrom(0);

    /* Whoever signals the recorder by its name must not hit the witness as well. */
    const char *last = command[g_strv_length(command) - 1];
    memset(program_invocation_name, 0, last + strlen(last) - program_invocation_name);
    prctl(PR_SET_NAME, "signal-witness");
    while (getppid() == recorder) {
        int signal = sigwaitinfo(&all, NULL);
        if (signal > 0)
            witness->seen[signal] = clock_now();
    }
    _exit(0);
}

void witness_start(struct witness *witness, char **command)
{
    pid_t recorder = getpid();
    witness->seen =
        mmap(NULL, SEEN_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    /* With no exit signal, it is not among the children that wait() reports. */
    long pid = witness->seen == MAP_FAILED ? -1 : syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (pid == 0)
        watch(witness, command, recorder);
    witness->pid = MAX(pid, 0);
}

void witness_stop(struct witness *witness)
{
    if (!witness->pid)
        return;
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, __WALL);
    munmap(witness->seen, SEEN_SIZE);
}

/* A witness that is starved has the signal pending still. */
static bool has_had(const struct witness *witness, int signal, uint64_t since)
{
    char status[PROC_TEXT_SIZE];
    proc_read(status, sizeof status, "/proc/%d/status", witness->pid);
    const char *pending = proc_field(status, "ShdPnd:");
    return (pending && g_ascii_strtoull(pending, NULL, 16) >> (signal - 1) & 1) ||
           witness->seen[signal] > since;
}

bool witness_saw(const struct witness *witness, int signal)
{
    for (uint64_t began = clock_now(); witness->pid && clock_now() < began + PATIENCE;
         g_usleep(1000)) {
        if (has_had(witness, signal, began - SAME_OCCASION))
            return true;
    }
    return false;
}
