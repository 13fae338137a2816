/* Calls that a signal would cut short, made by threads that are also busy enough to be sampled. */
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>

#include "check.h"

#define CALLS 100000
#define KINDS 7
#define WRITE_SIZE (72 << 10)

static int data_pipe[2];
static char data[WRITE_SIZE];

static void *drain(void *unused)
{
    static char sink[WRITE_SIZE];
    ssize_t size;
    while ((size = read(data_pipe[0], sink, sizeof sink)) > 0)
        continue;
    CHECK(size == 0);
    return unused;
}

static void *hammer(void *blocks_signals)
{
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    if (blocks_signals)
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    int watcher = epoll_create1(0);
    struct epoll_event event;
    const struct timespec moment = {.tv_nsec = 2000};
    for (int round = 0; round <= CALLS / KINDS / 2; round++) {
        int milliseconds = round % 256 == 0;
        CHECK(nanosleep(&moment, NULL) == 0);
        CHECK(poll(NULL, 0, milliseconds) == 0);
        CHECK(ppoll(NULL, 0, &moment, &none) == 0);
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 2}) == 0);
        CHECK(epoll_wait(watcher, &event, 1, milliseconds) == 0);
        CHECK(sigtimedwait(&all, NULL, &moment) == -1 && errno == EAGAIN);
        CHECK(write(data_pipe[1], data, sizeof data) == sizeof data);
    }
    sampled_work();
    return NULL;
}

int main(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    CHECK(pipe(data_pipe) == 0);
    pthread_t reader = start_thread(drain, NULL), masked = start_thread(hammer, data);
    hammer(NULL);
    join_thread(masked);
    close(data_pipe[1]);
    join_thread(reader);
    puts("undisturbed");
    return 0;
}
