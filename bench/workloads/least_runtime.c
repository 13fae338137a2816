/*
 * A library that does the least that any safe sampler must, as a floor for the runtime's start: it
 * learns of seccomp filters, writes a word into shared memory, and arms a timer.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void ignore(int number)
{
    (void)number;
}

static __attribute__((constructor)) void start(void)
{
    char status[2048];
    int file = open("/proc/self/status", O_RDONLY);
    if (read(file, status, sizeof status) <= 0 || close(file) < 0)
        abort();
    file = open(getenv("SHARED_FILE") ?: "", O_RDWR);
    int *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED || close(file) < 0)
        abort();
    *shared = getpid();

    int timer;
    signal(SIGURG, ignore);
    struct sigevent event = {.sigev_signo = SIGURG, .sigev_notify = SIGEV_SIGNAL};
    if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) < 0)
        abort();
    syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000}}, NULL);
}
