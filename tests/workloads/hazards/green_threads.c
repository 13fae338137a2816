/* Three coroutines, between which a handler with SA_ONSTACK switches. There is no signal stack. */
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

#include "check.h"

#define COUNT 3

static ucontext_t contexts[COUNT];
static char stacks[COUNT][1 << 17];
static volatile int turn;

static void on_alarm(int number)
{
    int self = turn++ % COUNT;
    CHECK((size_t)((char *)&number - stacks[self]) < sizeof stacks[self]);
    swapcontext(&contexts[self], &contexts[turn % COUNT]);
}

static void set_alarm(long microseconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void run(int self)
{
    /* The first alarm must not come before there is a coroutine to interrupt. */
    if (self == 0)
        set_alarm(3000);
    while (self != 0 || turn < 10 * COUNT)
        continue;
    set_alarm(0);
    sampled_work();
    exit(0);
}

/* swapcontext() unblocks before it has changed stacks, so a new one starts with the alarm blocked.
 */
static void begin(int self)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    run(self);
}

int main(void)
{
    for (int i = 0; i < COUNT; i++) {
        getcontext(&contexts[i]);
        sigaddset(&contexts[i].uc_sigmask, SIGALRM);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        makecontext(&contexts[i], (void (*)(void))begin, 1, i);
    }
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_ONSTACK}, NULL);
    return setcontext(&contexts[0]);
}
