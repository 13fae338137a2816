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
#include "common/proc/proc.h"

#define WATCH_PERIOD (10 * MILLISECOND)
#define PATIENCE (30 * MILLISECOND)
#define SAME_OCCASION (100 * MILLISECOND)

sigset_t signals_block_all(void)
{
    sigset_t all;
    memset(&all, 0xff, sizeof all);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, NSIG / 8);
    return all;
}

static _Noreturn void watch(const struct witness *witness, char **command, pid_t recorder)
{
    sigset_t all = signals_block_all();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    g_autoptr(GArray) descriptors = proc_list_ids("/proc/self/fd");
    for (unsigned i = 0; i < descriptors->len; i++)
        close(g_array_index(descriptors, int32_t, i));
    close(STDIN_FILENO);

    /* Whoever signals the recorder by its name must not hit the witness as well. */
    const char *last = command[g_strv_length(command) - 1];
    memset(program_invocation_name, 0, last + strlen(last) - program_invocation_name);
    prctl(PR_SET_NAME, "signal-witness");
    while (getppid() == recorder) {
        struct timespec period = {.tv_nsec = WATCH_PERIOD};
        int signal = sigtimedwait(&all, NULL, witness->notes->watched ? &period : NULL);
        if (signal > 0)
            witness->notes->seen[signal] = clock_now();
        struct task_stat stat;
        int32_t watched = witness->notes->watched;
        if (watched && !(task_stat_read(watched, watched, &stat) && stat.state == 'T'))
            kill(recorder, SIGCONT);
    }
    _exit(0);
}

void witness_start(struct witness *witness, char **command)
{
    pid_t recorder = getpid();
    witness->notes = mmap(NULL, sizeof *witness->notes, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    /* With no exit signal, it is not among the children that wait() reports. */
    long pid = witness->notes == MAP_FAILED ? -1 : syscall(SYS_clone, 0, 0, 0, 0, 0);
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
    munmap(witness->notes, sizeof *witness->notes);
}

/* A witness that is starved has the signal pending still. */
static bool has_had(const struct witness *witness, int signal, uint64_t since)
{
    char status[PROC_TEXT_SIZE];
    proc_read(status, sizeof status, "/proc/%d/status", witness->pid);
    const char *pending = proc_field(status, "ShdPnd:");
    return (pending && g_ascii_strtoull(pending, NULL, 16) >> (signal - 1) & 1) ||
           witness->notes->seen[signal] > since;
}

bool witness_saw(const struct witness *witness, int signal, uint64_t since)
{
    for (uint64_t began = clock_now(); witness->pid && clock_now() < began + PATIENCE;
         g_usleep(1000)) {
        if (has_had(witness, signal, MIN(began, since ?: began) - SAME_OCCASION))
            return true;
    }
    return false;
}

void witness_wake_with(const struct witness *witness, int32_t pid)
{
    if (!witness->pid)
        return;
    witness->notes->watched = pid;
    kill(witness->pid, SIGCONT);
}
