#include "common/base/resident_limit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/clock.h"

/* A thread that does nothing but touch new pages maps a few MiB in this time. */
#define CHECK_PERIOD (500 * MICROSECOND)
#define LEAST_WINDOW (UINT64_C(6) << 20)

#define CHECK_SIGNAL SIGRTMAX

struct residence {
    uint64_t all, of_files;
};

static struct {
    const GPtrArray *starts;
    size_t size_of_each;
    uint64_t most;
    uint64_t other_files; /* resident after the last release */
    int statm;
    timer_t timer;
} limit;

static struct residence read_residence(void)
{
    char text[128] = "", *at;
    if (pread(limit.statm, text, sizeof text - 1, 0) <= 0)
        return (struct residence){0};
    strtoull(text, &at, 10);
    uint64_t all = strtoull(at, &at, 10), of_files = strtoull(at, NULL, 10);
    return (struct residence){all * getpagesize(), of_files * getpagesize()};
}

/* Not periodic: a check that takes longer than the period must leave time for the work. */
static void check_later(void)
{
    timer_settime(limit.timer, 0, &(struct itimerspec){.it_value.tv_nsec = CHECK_PERIOD}, NULL);
}

static void check(G_GNUC_UNUSED int number)
{
    int saved_errno = errno;
    struct residence now = read_residence();
    limit.other_files = MIN(limit.other_files, now.of_files);
    if (now.all > limit.most && now.of_files > limit.other_files + LEAST_WINDOW) {
        for (unsigned i = 0; i < limit.starts->len; i++)
            madvise(limit.starts->pdata[i], limit.size_of_each, MADV_DONTNEED);
        limit.other_files = read_residence().of_files;
    }
    check_later();
    errno = saved_errno;
}

void resident_limit_begin(const GPtrArray *starts, size_t size_of_each, uint64_t most)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = CHECK_SIGNAL};
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_MONOTONIC, &event, &limit.timer) < 0)
        return;
    limit.starts = starts;
    limit.size_of_each = size_of_each;
    limit.most = most;
    limit.statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    limit.other_files = read_residence().of_files;

    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, CHECK_SIGNAL);
    sigaction(CHECK_SIGNAL, &(struct sigaction){.sa_handler = check, .sa_flags = SA_RESTART}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    check_later();
}

void resident_limit_end(void)
{
    if (!limit.starts)
        return;
    timer_delete(limit.timer);
    limit.starts = NULL;
    close(limit.statm);
}
