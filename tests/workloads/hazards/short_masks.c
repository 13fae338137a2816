/* Blocks a handful of signals for a while, as name lookups do, and then all of them but one. */
#include <signal.h>

#include "check.h"

static int is_blocked(int number)
{
    sigset_t mask;
    return sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, number);
}

int main(int count, char **arguments)
{
    (void)arguments;
    sigset_t few, one, before;
    sigemptyset(&few);
    sigaddset(&few, SIGWINCH);
    one = few;
    sigaddset(&few, SIGURG);
    sigaddset(&few, SIGALRM);
    sigprocmask(SIG_BLOCK, &few, &before);
    CHECK(burn(10) && is_blocked(SIGURG) && is_blocked(SIGWINCH));
    sigprocmask(count > 1 ? SIG_UNBLOCK : SIG_SETMASK, count > 1 ? &one : &before, NULL);
    sampled_work();
    CHECK(is_blocked(SIGURG) == (count > 1) && !is_blocked(SIGWINCH));
    raise(SIGURG);
    CHECK((sigtimedwait(&few, NULL, &(struct timespec){0}) == SIGURG) == (count > 1));
    return 0;
}
