/*
 * Leaves hooked calls by the thousand, by a jump from a handler and by cancellation. Its address
 * space must not grow with that, and a last wait must still be seen.
 */
#include <fcntl.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#include "check.h"

static sigjmp_buf back;
static sem_t never;
static volatile int jumps;

static void jump(int number)
{
    jumps++;
    siglongjmp(back, number);
}

static void *wait_for_ever(void *unused)
{
    sem_wait(&never);
    return unused;
}

static long pages_mapped(void)
{
    char text[32] = "";
    int file = open("/proc/self/statm", O_RDONLY);
    CHECK(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
    return strtol(text, NULL, 10);
}

static FRAME void leave_calls(int count)
{
    static int ends[2];
    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    jumps = 0;
    if (!sigsetjmp(back, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 97}, {0, 97}}, NULL);
    /* Each duplicate that is closed is reported, so much of the time is spent in the runtime. */
    for (char byte = 0; jumps < count;) {
        dup2(ends[1], 50);
        if (write(50, &byte, 1) == 1 && read(ends[0], &byte, 1) == 1 && jumps % 64 == 0)
            sem_wait(&never);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    for (int i = 0; i < count / 16; i++) {
        pthread_t thread = start_thread(wait_for_ever, NULL);
        pthread_cancel(thread);
        join_thread(thread);
    }
}

static FRAME void last_wait(void)
{
    usleep(30000);
}

int main(void)
{
    signal(SIGALRM, jump);
    leave_calls(100);
    long before = pages_mapped();
    leave_calls(4000);
    CHECK((pages_mapped() - before) * getpagesize() < 8 << 20);
    sampled_work();
    last_wait();
    return 0;
}
