/* Blocks every signal, and waits for one that comes after 200 ms. */
#include <signal.h>

#include "check.h"

int main(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    ualarm(200000, 0);
    int number;
    CHECK(sigwait(&all, &number) == 0 && number == SIGALRM);
    return 0;
}
