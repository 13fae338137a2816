/* `rarer_waits CALL`: the main thread waits in that call for another thread's `awaited_work`. */
#include <poll.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <threads.h>

#include "check.h"

int __ppoll_chk(struct pollfd *list, nfds_t count, const struct timespec *time,
                const sigset_t *mask, size_t room);
ssize_t __recvfrom_chk(int descriptor, void *to, size_t size, size_t room, int flags,
                       __SOCKADDR_ARG from, socklen_t *length);

static int ends[2];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t ready;
static mtx_t plain_lock, guard;
static cnd_t changed;
static bool is_done;
static atomic_bool is_awaited;
static char byte;
static struct mmsghdr message = {{.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1}, 0};

static FRAME void awaited_work(void)
{
    CHECK(thrd_sleep(&(struct timespec){0, 150000000}, NULL) == 0);
}

static int work(void *unused)
{
    CHECK(!pthread_mutex_lock(&mutex) && !pthread_rwlock_wrlock(&rwlock) && !mtx_lock(&plain_lock));
    pthread_barrier_wait(&ready);
    while (!is_awaited) /* however late the main thread is, it waits for all the work */
        sleep_ms(1);
    awaited_work();
    CHECK(!mtx_lock(&guard) && (is_done = true) && !cnd_signal(&changed) && !mtx_unlock(&guard));
    struct mmsghdr own = message;
    CHECK(sendmmsg(ends[1], &own, 1, 0) == 1);
    CHECK(!pthread_mutex_unlock(&mutex) && !pthread_rwlock_unlock(&rwlock) &&
          !mtx_unlock(&plain_lock));
    return unused ? 0 : 7;
}

/* With `is_hidden`, the set is filled past libc, as through io_uring. */
static bool wait_in_epoll(bool is_hidden)
{
    int set = epoll_create1(0);
    struct epoll_event event = {EPOLLIN, {.u64 = is_hidden ? (uint64_t)ends[0] : UINT64_MAX}};
    CHECK(is_hidden ? syscall(SYS_epoll_ctl, set, EPOLL_CTL_ADD, ends[0], &event) == 0
                    : epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event) == 0);
    return (is_hidden ? epoll_wait(set, &event, 1, -1)
                      : epoll_pwait2(set, &event, 1, NULL, NULL)) == 1;
}

static bool wait_for_change(const struct timespec *limit)
{
    CHECK(!mtx_lock(&guard));
    while (!is_done)
        CHECK(!(limit ? cnd_timedwait(&changed, &guard, limit) : cnd_wait(&changed, &guard)));
    return !mtx_unlock(&guard);
}

static bool wait_in(const char *call, thrd_t thread)
{
    const struct timespec late = {time(NULL) + 60, 0}, past = {1, 0};
    struct pollfd wanted = {ends[0], POLLIN, 0};
    int value = 0;
    CHECK(mtx_timedlock(&plain_lock, &past) == thrd_timedout);
    CHECK(pthread_tryjoin_np(thread, NULL) == EBUSY);
    is_awaited = true;
#define WAY(name, succeeds)       \
    if (strcmp(call, #name) == 0) \
    return succeeds
    WAY(ppoll, __ppoll_chk(&wanted, 1, NULL, NULL, sizeof wanted) == 1);
    WAY(recvfrom, __recvfrom_chk(ends[0], &byte, 1, 1, 0, NULL, NULL) == 1);
    WAY(recvmmsg, recvmmsg(ends[0], &message, 1, 0, NULL) == 1);
    WAY(epoll_pwait2, wait_in_epoll(false));
    WAY(hidden_epoll, wait_in_epoll(true));
    WAY(clocklock, !pthread_mutex_clocklock(&mutex, CLOCK_REALTIME, &late));
    WAY(timedrdlock, !pthread_rwlock_timedrdlock(&rwlock, &late));
    WAY(timedwrlock, !pthread_rwlock_timedwrlock(&rwlock, &late));
    WAY(clockrdlock, !pthread_rwlock_clockrdlock(&rwlock, CLOCK_REALTIME, &late));
    WAY(clockwrlock, !pthread_rwlock_clockwrlock(&rwlock, CLOCK_REALTIME, &late));
    WAY(timedjoin, !pthread_timedjoin_np(thread, NULL, &late));
    WAY(clockjoin, !pthread_clockjoin_np(thread, NULL, CLOCK_REALTIME, &late));
    WAY(mtx_lock, !mtx_lock(&plain_lock));
    WAY(mtx_timedlock, !mtx_timedlock(&plain_lock, &late));
    WAY(cnd_wait, wait_for_change(NULL));
    WAY(cnd_timedwait, wait_for_change(&late));
    WAY(thrd_join, !thrd_join(thread, &value) && value == 7);
    return false;
}

int main(int count, char **arguments)
{
    thrd_t thread;
    CHECK(count == 2 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(!mtx_init(&plain_lock, mtx_timed) && !mtx_init(&guard, mtx_plain) && !cnd_init(&changed));
    pthread_barrier_init(&ready, NULL, 2);
    CHECK(thrd_create(&thread, work, NULL) == thrd_success);
    pthread_barrier_wait(&ready);
    CHECK(wait_in(arguments[1], thread));
    return 0;
}
