/* Takes the timer's first signal by one of libc's older names: old_signal_calls NAME */
#include <signal.h>

#include "check.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
sighandler_t bsd_signal(int number, sighandler_t handler);

static volatile sig_atomic_t received;

static void count(int number)
{
    received += number == SIGURG;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    __typeof__(signal) *install = strcmp(argv[1], "sigset") == 0        ? sigset
                                  : strcmp(argv[1], "sysv_signal") == 0 ? sysv_signal
                                  : strcmp(argv[1], "bsd_signal") == 0  ? bsd_signal
                                                                        : ssignal;
    CHECK(install(SIGURG, count) == SIG_DFL);
    sampled_work();
    CHECK(received == 0 && raise(SIGURG) == 0 && received == 1);
    return 0;
}
