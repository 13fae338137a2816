/* Blocks every signal by switching contexts, works, and takes a signal with the named call. */
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "check.h"

static void block_by_switching(const sigset_t *signals)
{
    static ucontext_t context;
    static volatile int has_switched;
    getcontext(&context);
    context.uc_sigmask = *signals;
    if (!has_switched++)
        setcontext(&context);
}

static int take(const char *call, const sigset_t *signals)
{
    int number = 0;
    if (strcmp(call, "sigwaitinfo") == 0)
        return sigwaitinfo(signals, NULL);
    if (strcmp(call, "sigtimedwait") == 0)
        return sigtimedwait(signals, NULL, &(struct timespec){0});
    CHECK(sigwait(signals, &number) == 0);
    return number;
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    sampled_work();
    sigset_t all;
    sigfillset(&all);
    block_by_switching(&all);
    burn(30);
    /* The kernel hands out lower numbers first. */
    raise(SIGRTMIN);
    CHECK(take(arguments[1], &all) == SIGRTMIN);
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) == -1);
    return 0;
}
