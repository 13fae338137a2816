#include "commands/recorder/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "commands/recorder/launch.h"

#define SUSPENSION_PATIENCE SECOND
/* For the rest of the job to stop, so that it is seen stopped. */
#define STOPPING_TIME (10 * MILLISECOND)
/* The job may have been running again for this long before the recorder is. */
#define HEAD_START (20 * MILLISECOND)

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

/* Stops the recorder until it is continued. */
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

/* A shell takes the job for stopped only when the recorder is. Anyone may stop just the command. */
static bool job_is_suspended(const struct recording *recording)
{
    if (!recording->root_stop_signal)
        return false;
    bool is_in_foreground = tcgetpgrp(STDERR_FILENO) == getpgrp();
    return clock_now() < recording->suspension_asked_at + SUSPENSION_PATIENCE ||
           (recording->root_stop_signal == SIGTSTP && is_in_foreground);
}

static void suspend_with_command(struct recording *recording)
{
    if (recording->pipeline) {
        g_usleep(STOPPING_TIME / MICROSECOND);
        /* Once to find the threads that were stopped before they could report, once to see them. */
        poller_discovery(recording->poller)->wants_scan = true;
        recording_catch_up(recording);
        recording_catch_up(recording);
    }
    suspend(recording);
    recording->next_poll = clock_now();
    if (recording->pipeline)
        poller_resume(recording->poller, recording->next_poll - HEAD_START);
    recording->root_stop_signal = recording->suspension_asked_at = 0;

    struct task_stat stat;
    if (task_stat_read(recording->root_pid, recording->root_pid, &stat) && stat.state == 'T')
        kill(recording->root_pid, SIGCONT);
}

static void pass_on(struct recording *recording, int number)
{
    if (number == SIGTSTP)
        recording->suspension_asked_at = clock_now();
    if (getpgid(recording->root_pid) == getpgrp() && witness_saw(&recording->witness, number))
        return;
    kill(recording->root_pid, number);
    recording->should_end |=
        (number == SIGINT || number == SIGTERM) && ++recording->end_requests > 1;
}

static void handle(struct recording *recording, int number)
{
    bool asks_to_end =
        number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
    if (number == SIGCHLD) {
        launch_reap(recording);
    } else if (recording_is_for_library(recording)) {
        /* The program may catch the same signal, and its shutdown is what the profile is for. */
        recording->should_end |= number == SIGTERM && ++recording->end_requests > 1;
    } else if (recording_is_launch(recording) && !recording->root_was_reaped) {
        pass_on(recording, number);
    } else if (number == SIGTSTP) {
        suspend(recording);
    } else {
        recording->should_end |= asks_to_end;
    }
    recording->was_asked_to_end |= asks_to_end;
}

void signals_handle(struct recording *recording)
{
    struct signalfd_siginfo signal;
    while (read(recording->signals, &signal, sizeof signal) == sizeof signal)
        handle(recording, signal.ssi_signo);
    if (job_is_suspended(recording))
        suspend_with_command(recording);
}
