/* Handlers run where they would have, with all their room, and samples write to none of it. */
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>

#include "check.h"

#define SIZE (1 << 20)
#define DISARMS_ITSELF (int)(1u << 31)

static char *volatile frame;
static stack_t seen_inside;
static sigjmp_buf way_out;

static void handle(int number, int flags, void *handler)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK | flags}, back;
    CHECK(sigaction(number, &action, NULL) == 0 && sigaction(number, NULL, &back) == 0);
    CHECK(back.sa_handler == handler && (back.sa_flags & SA_SIGINFO) == (flags & SA_SIGINFO));
}

static FRAME void use_much_stack(int number)
{
    volatile char room[SIZE - 65536];
    for (size_t i = sizeof room; i > 512; i -= 512)
        room[i - 1] = (char)number;
    frame = (char *)room;
    CHECK(sigaltstack(NULL, &seen_inside) == 0);
    CHECK(!(seen_inside.ss_flags & SS_ONSTACK) ||
          (sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) < 0 && errno == EPERM));
    fesetround(FE_UPWARD);
    burn(30);
}

static void nest(int number, siginfo_t *info, void *context)
{
    CHECK(info->si_signo == number && info->si_pid == getpid());
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGPWR);
    raise(SIGUSR1);
}

static void leave(int number)
{
    siglongjmp(way_out, number);
}

static FRAME size_t overflow(volatile char *previous, size_t depth)
{
    volatile char room[4096] = {previous[0]};
    return depth == SIZE_MAX ? 0 : overflow(room, depth + 1) + room[1];
}

static int ran_within(const char *stack)
{
    return frame >= stack && frame < stack + SIZE;
}

static void *try_all(void *unused)
{
    char *own = malloc(SIZE), *here = __builtin_frame_address(0);
    fesetround(FE_DOWNWARD);
    raise(SIGUSR1);
    CHECK(ran_within(here - SIZE) && seen_inside.ss_flags == SS_DISABLE);
    CHECK(fegetround() == FE_DOWNWARD);

    CHECK(sigaltstack(&(stack_t){own, 0, SIZE}, NULL) == 0);
    raise(SIGUSR2);
    CHECK(ran_within(own) && seen_inside.ss_sp == own && seen_inside.ss_flags == SS_ONSTACK);
    sigset_t mask;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGPWR));
    CHECK(sigsetjmp(way_out, 1) == SIGSEGV || overflow("", 0));

    stack_t after;
    CHECK(sigaltstack(&(stack_t){own, DISARMS_ITSELF, SIZE}, NULL) == 0);
    raise(SIGUSR1);
    CHECK(ran_within(own) && seen_inside.ss_flags == SS_DISABLE);
    CHECK(sigaltstack(NULL, &after) == 0 && after.ss_sp == own);

    /* As if it had been freed and used again. */
    memset(own, 7, SIZE);
    sampled_work();
    for (size_t i = 0; i < SIZE; i++)
        CHECK(((volatile char *)own)[i] == 7);
    CHECK(sigaltstack(&(stack_t){own, 0, 1}, NULL) < 0 && errno == ENOMEM);
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    free(own);
    return unused;
}

int main(void)
{
    CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){8 << 20, 8 << 20}) == 0);
    handle(SIGUSR1, 0, use_much_stack);
    handle(SIGUSR2, SA_SIGINFO, nest);
    handle(SIGSEGV, 0, leave);
    try_all(NULL);
    join_thread(start_thread(try_all, NULL));
    CHECK(signal(SIGUSR1, SIG_DFL) == use_much_stack);
    puts("in their places");
    return 0;
}
