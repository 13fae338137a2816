#include "commands/recorder/signals.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "commands/recorder/breakdown.h"
#include "commands/recorder/helper.h"
#include "commands/recorder/launch.h"

#define SUSPENSION_PATIENCE SECOND
/* For the rest of the job to stop, so that it is seen stopped. */
#define STOPPING_TIME (10 * MILLISECOND)
/* The job may have been running again for this long before the recorder is. */
#define HEAD_START (20 * MILLISECOND)

int signals_take_over(void)
{
    sigset_t all = signals_block_all();
    return signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* Stops the recorder until it is continued. */
static void suspend(struct recording *recording, int number)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, number);
    status_line_clear(&recording->status);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

static bool is_job_of_shell(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return terminal >= 0 && close(terminal) == 0 && getpgid(getppid()) != getpgrp() &&
           getsid(getppid()) == getsid(0);
}

/* A shell takes the job for stopped only when the recorder is. Anyone may stop just the command. */
static bool job_is_suspended(const struct recording *recording)
{
    if (!recording->parent.stop_signal)
        return false;
    bool is_in_foreground = tcgetpgrp(STDERR_FILENO) == getpgrp();
    return clock_now() < recording->parent.suspension_asked_at + SUSPENSION_PATIENCE ||
           (recording->parent.stop_signal == SIGTSTP && is_in_foreground) || is_job_of_shell();
}

static void suspend_with_command(struct recording *recording)
{
    if (recording->phase != PHASE_OVER) {
        g_usleep(STOPPING_TIME / MICROSECOND);
        /* Once to find the threads that were stopped before they could report, once to see them. */
        poller_discovery(recording->poller)->wants_scan = true;
        recording_catch_up(recording);
        recording_catch_up(recording);
    }
    witness_wake_with(&recording->witness, recording->parent.command);
    suspend(recording, recording->parent.stop_signal);
    witness_wake_with(&recording->witness, 0);
    recording->next_poll = clock_now();
    if (recording->phase != PHASE_OVER)
        poller_resume(recording->poller, recording->next_poll - HEAD_START);
    recording->parent.stop_signal = recording->parent.suspension_asked_at = 0;

    struct task_stat stat;
    if (task_stat_read(recording->parent.command, recording->parent.command, &stat) &&
        stat.state == 'T')
        kill(recording->parent.command, SIGCONT);
}

static void pass_on(struct recording *recording, int number)
{
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
        recording->parent.suspension_asked_at = clock_now();
    if (getpgid(recording->parent.command) == getpgrp() &&
        witness_saw(&recording->witness, number, recording->signals_read_at))
        return;
    kill(recording->parent.command, number);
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
    } else if (recording->parent.command) {
        pass_on(recording, number);
    } else if (number == SIGTSTP) {
        suspend(recording, number);
    } else {
        recording->should_end |= asks_to_end;
    }
    recording->was_asked_to_end |= asks_to_end;
    if (asks_to_end && recording->saver.is_final) /* it may wait for a reader or a server */
        kill(recording->saver.pid, number);
}

/* A failed write, a limit of its own, or the end of its own suspension. */
static bool is_own_affair(const struct signalfd_siginfo *signal)
{
    return (pid_t)signal->ssi_pid == getpid() || signal->ssi_signo == SIGCONT ||
           (signal->ssi_signo == SIGXCPU && signal->ssi_code == SI_KERNEL);
}

void signals_handle(struct recording *recording)
{
    struct signalfd_siginfo signal;
    while (read(recording->signals, &signal, sizeof signal) == sizeof signal) {
        if ((int)signal.ssi_signo == SIGNAL_SENT_AGAIN && (pid_t)signal.ssi_pid == getpid())
            handle(recording, signal.ssi_int);
        else if (!is_own_affair(&signal))
            handle(recording, signal.ssi_signo);
    }
    if (job_is_suspended(recording))
        suspend_with_command(recording);
}
