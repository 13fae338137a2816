#include "commands/recorder/witness.h"

#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "commands/recorder/helper.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/proc/proc.h"

#define WATCH_PERIOD (10 * MILLISECOND)
#define PATIENCE (30 * MILLISECOND)
#define SAME_OCCASION (100 * MILLISECOND)

static _Noreturn void watch(const struct witness *witness, char **arguments, pid_t recorder)
{
    sigset_t all = signals_block_all();
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    /* Whoever signals the recorder by its name must not hit the witness as well. */
    const char *last = arguments[g_strv_length(arguments) - 1];
    memset(program_invocation_name, 0, last + strlen(last) - program_invocation_name);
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
    if (access(witness->notes->journal, F_OK) == 0)
        say("the recorder was killed, perhaps for lack of memory; the recording so far is kept in "
            "%s",
            witness->notes->journal);
    _exit(0);
}

void witness_start(struct witness *witness, char **arguments)
{
    pid_t recorder = getpid();
    witness->notes = mmap(NULL, sizeof *witness->notes, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int32_t pid = witness->notes == MAP_FAILED
                      ? -1
                      : helper_fork("signal-witness", (int[]){STDERR_FILENO}, 1);
    if (pid == 0)
        watch(witness, arguments, recorder);
    witness->pid = MAX(pid, 0);
}

void witness_stop(struct witness *witness)
{
    if (!witness->pid)
        return;
    kill(witness->pid, SIGKILL);
    helper_wait(witness->pid);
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

void witness_note_journal(const struct witness *witness, const char *path)
{
    if (witness->pid)
        g_strlcpy(witness->notes->journal, path, sizeof witness->notes->journal);
}
