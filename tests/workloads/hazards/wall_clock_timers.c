/* Preloaded, it makes timers fire wherever a thread is, as the CPU timers of older kernels do. */
#include <dlfcn.h>
#include <signal.h>
#include <time.h>

int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    (void)clock;
    __typeof__(timer_create) *next = dlsym(RTLD_NEXT, "timer_create");
    return next(CLOCK_MONOTONIC, event, timer);
}
