#include "recorder/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "recorder/launch.h"

int signals_take_over(void)
{
    static const int handled[] = {SIGCHLD, SIGINT,  SIGTERM, SIGHUP, SIGQUIT,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(handled); i++)
        sigaddset(&set, handled[i]);
    int descriptor = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    /* A write that fails should say so, and not kill the recorder. */
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return descriptor;
}

static void suspend(struct recording *recording)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    status_line_clear(&recording->status);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

/* The terminal signals the whole foreground group, but a hang-up goes to the session's leader. */
static bool reached_command_too(const struct recording *recording,
                                const struct signalfd_siginfo *signal)
{
    bool is_from_terminal = signal->ssi_code == SI_KERNEL && signal->ssi_signo != SIGALRM;
    if (is_from_terminal)
        return signal->ssi_signo != SIGHUP || getsid(0) != getpid();
    /* Whatever a recorded process sends its own group, it does not want back. */
    return recording->pipeline && ledger_process(recording->pipeline->ledger, signal->ssi_pid);
}

static void handle(struct recording *recording, const struct signalfd_siginfo *signal)
{
    int number = signal->ssi_signo;
    bool asks_to_end =
        number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
    bool has_command = recording_is_launch(recording) && !recording->root_was_reaped;
    if (number == SIGCHLD) {
        launch_reap(recording);
    } else if (recording_is_for_library(recording)) {
        /* The program may catch the same signal, and its shutdown is what the profile is for. */
        recording->should_end |= number == SIGTERM && ++recording->end_requests > 1;
    } else if (number == SIGTSTP) {
        suspend(recording);
    } else if (!has_command) {
        recording->should_end |= asks_to_end;
    } else if (!reached_command_too(recording, signal)) {
        kill(recording->root_pid, number);
        recording->should_end |=
            (number == SIGINT || number == SIGTERM) && ++recording->end_requests > 1;
    }
    recording->was_asked_to_end |= asks_to_end;
}

void signals_handle(struct recording *recording)
{
    struct signalfd_siginfo signal;
    while (read(recording->signals, &signal, sizeof signal) == sizeof signal)
        handle(recording, &signal);
}
