#include "commands/recorder/breakdown.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/recorder/helper.h"
#include "common/base/error.h"

#define HANDLER_STACK_SIZE (64 << 10)
#define OUT_OF_MEMORY 0 /* in the place of a signal */

static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};

static const struct recording *watched;
static pid_t recorder;

/* What the new image is told, on its standard input. */
struct bequest {
    int cause;
    struct parenthood parent;
    struct service service;
    struct aftercare aftercare;
    struct status_line status;
    int32_t witness, saver;
};

static void become_new_image(const struct recording *recording, int cause)
{
    struct bequest bequest = {cause,
                              recording->parent,
                              recording->service,
                              recording->aftercare,
                              recording->status,
                              recording->witness.pid,
                              recording->saver.pid};
    if (!recording_is_launch(recording) || !recording->root_pid)
        bequest.parent.wait_status = W_EXITCODE(EXIT_OWN_FAILURE, 0);
    int ends[2];
    if (pipe(ends) < 0 || write(ends[1], &bequest, sizeof bequest) < 0 ||
        dup2(ends[0], STDIN_FILENO) < 0)
        return;
    if (bequest.service.inbox >= 0) {
        fcntl(bequest.service.inbox, F_SETFD, 0);
        fcntl(bequest.service.to_helper, F_SETFD, 0);
    }
    if (bequest.aftercare.pid)
        fcntl(bequest.aftercare.socket, F_SETFD, 0);
    const char *journal = recording->journal ? journal_path(recording->journal) : "";
    execl("/proc/self/exe", "setae", BREAKDOWN_COMMAND, journal, NULL);
}

/* It allocates nothing. If it returns, the process is left to its fate. */
static void break_down(int cause)
{
    if (!watched)
        return;
    signals_block_all();
    if (getpid() == recorder)
        become_new_image(watched, cause);
    else if (cause == OUT_OF_MEMORY)
        _exit(EXIT_OUT_OF_MEMORY);
}

static void handle_crash(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    int code = errno;
    if (info->si_code <= 0 && info->si_pid != getpid()) {
        sigqueue(getpid(), SIGNAL_SENT_AGAIN, (union sigval){number});
        errno = code;
        return;
    }
    /* Some libraries abort when an allocation fails, and some use the NULL. */
    break_down(code == ENOMEM ? OUT_OF_MEMORY : number);
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_glib_error(const char *domain, GLogLevelFlags level, const char *message,
                              void *context)
{
    if (strstr(message, "failed to allocate"))
        break_down(OUT_OF_MEMORY);
    g_log_default_handler(domain, level, message, context);
}

/* libdw exits when it runs out of memory. */
static void handle_exit(void)
{
    break_down(OUT_OF_MEMORY);
}

void breakdown_prepare(const struct recording *recording)
{
    watched = recording;
    if (!recording)
        return;
    recorder = getpid();
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, handle_glib_error, NULL);
    atexit(handle_exit);
}

void breakdown_catch_crashes(void)
{
    static char stack[HANDLER_STACK_SIZE];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++) {
        sigaction(crashes[i],
                  &(struct sigaction){.sa_sigaction = handle_crash,
                                      .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART},
                  NULL);
        sigaddset(&set, crashes[i]);
    }
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

char *breakdown_remains_text(const char *journal)
{
    return journal && *journal ? g_strdup_printf("the recording so far is kept in %s", journal)
                               : g_strdup("there is no journal, so the recording is lost");
}

bool breakdown_recover(struct recording *recording, char **arguments)
{
    struct bequest bequest;
    if (g_strv_length(arguments) != 1 ||
        read(STDIN_FILENO, &bequest, sizeof bequest) != sizeof bequest)
        return false;
    prctl(PR_SET_NAME, "setae");
    recording->parent = bequest.parent;
    recording->service = bequest.service;
    recording->aftercare = bequest.aftercare;
    recording->saver.pid = bequest.saver;
    status_line_clear(&bequest.status);
    witness_stop(&(struct witness){bequest.witness}); /* its notes went with the old image */

    g_autofree char *remains = breakdown_remains_text(arguments[0]);
    if (bequest.cause == OUT_OF_MEMORY)
        say("the recorder ran out of memory (a smaller --buffer needs less); %s", remains);
    else
        say("the recorder crashed (%s); %s", g_strsignal(bequest.cause), remains);
    return true;
}
