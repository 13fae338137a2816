/* Stacks with no room for a signal frame: a 16 KB thread's, a coroutine's, and a signal stack. */
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"

static ucontext_t scheduler, coroutine;

static void *with_guard(size_t size)
{
    size_t page = sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, 3 * page + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + page, size, PROT_READ | PROT_WRITE) == 0);
    return memory + page;
}

static void *nearly_overflow(void *unused)
{
    pthread_attr_t attributes;
    void *low;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &low, &size);
    char filler[(char *)&size - (char *)low - 768];
    __asm__ volatile("" : : "r"(filler));
    sampled_work();
    return unused;
}

static FRAME void in_coroutine(void)
{
    for (double end = cpu_ms() + 60; cpu_ms() < end;) {
        burn(0.01);
        swapcontext(&coroutine, &scheduler);
    }
    coroutine.uc_link = NULL;
}

static void on_own_stack(int number)
{
    (void)number;
    burn(30);
}

static void use_signal_stack(size_t size)
{
    stack_t own = {.ss_sp = with_guard(size), .ss_size = size}, seen;
    CHECK(sigaltstack(&own, &seen) == 0 && seen.ss_flags == SS_DISABLE);
    struct sigaction action = {.sa_handler = on_own_stack, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &action) == 0);
    CHECK(!sigismember(&action.sa_mask, SIGURG));
    raise(SIGUSR1);
    burn(20);
    own.ss_flags = SS_DISABLE;
    CHECK(sigaltstack(&own, &seen) == 0 && seen.ss_sp == own.ss_sp);
}

int main(void)
{
    burn(0.01); /* binds the clock's symbol while there is room to */
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, nearly_overflow, NULL) == 0);
    join_thread(thread);

    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = with_guard(1024), .ss_size = 1024};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, in_coroutine, 0);
    while (coroutine.uc_link)
        swapcontext(&scheduler, &coroutine);

    use_signal_stack(8192);
    puts("no overflow");
    return 0;
}
