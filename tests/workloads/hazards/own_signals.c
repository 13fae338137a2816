/* A program with its own use for SIGPROF and for the timer's signals: own_signals [both] */
#include <signal.h>
#include <sys/time.h>

#include "check.h"

static volatile sig_atomic_t counts[NSIG];

static void count(int number)
{
    counts[number]++;
}

int main(int argc, char **argv)
{
    (void)argv;
    burn(10);
    struct sigaction action = {.sa_handler = count}, old;
    CHECK(sigaction(SIGURG, &action, &old) == 0 && old.sa_handler == SIG_DFL);
    CHECK(sigaction(SIGWINCH, NULL, &old) == 0 && old.sa_handler == SIG_DFL);
    CHECK(signal(SIGPROF, count) == SIG_DFL);
    if (argc > 1)
        CHECK(signal(SIGWINCH, count) == SIG_DFL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    for (int i = 0; i < 3; i++) {
        raise(SIGURG);
        raise(SIGWINCH);
    }
    sampled_work();
    /* Its timer counts only the ticks that find it running, which on a busy machine may be none. */
    for (int i = 0; i < 100 && !counts[SIGPROF]; i++)
        burn(20);
    CHECK(sigaction(SIGURG, NULL, &old) == 0 && old.sa_handler == count);
    printf("SIGURG %d, SIGWINCH %d, SIGPROF %s\n", counts[SIGURG], counts[SIGWINCH],
           counts[SIGPROF] ? "came" : "did not come");
    return 0;
}
