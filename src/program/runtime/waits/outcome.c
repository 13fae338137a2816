#include "program/runtime/waits/outcome.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "program/runtime/safe/memory.h"
#include "program/runtime/waits/descriptors.h"
#include "program/runtime/waits/epoll_sets.h"

#define WAIT_FOR_PIDFD 3 /* P_PIDFD, which older headers lack */
#define SECOND INT64_C(1000000000)
/* Longer than any wait, and shorter than what lies between the two clocks. */
#define FARTHEST_DEADLINE (SECOND * 3600 * 24 * 365)

struct readiness {
    int descriptor;
    unsigned events; /* poll() and epoll use the same bits */
};

/* Not FD_ISSET(), whose fortified version refuses the larger sets that some programs make. */
static bool is_in_set(const fd_set *set, int descriptor)
{
    return set && (((const uint8_t *)set)[descriptor / 8] >> descriptor % 8 & 1);
}

/* Of several, nothing says which came first, but epoll lists them in that order. */
static struct readiness first_ready(const struct waiting_call *call, long count)
{
    if (call->kind == CALL_EPOLL) {
        const struct epoll_event *first = (const void *)call->detail;
        return (struct readiness){epoll_sets_find(call->object, first->data.u64), first->events};
    }
    if (count > 2)
        return (struct readiness){-1};
    const struct pollfd *list = (const void *)call->object;
    for (size_t i = 0; call->kind == CALL_POLL && i < call->detail; i++) {
        if (list[i].revents)
            return (struct readiness){list[i].fd, list[i].revents};
    }
    const struct descriptor_sets *sets = (const void *)call->object;
    for (int i = 0; call->kind == CALL_SELECT && i < (int)smaller(sets->count, FD_SETSIZE); i++) {
        if (is_in_set(sets->readable, i) || is_in_set(sets->writable, i))
            return (struct readiness){i, is_in_set(sets->readable, i) ? POLLIN : POLLOUT};
    }
    return (struct readiness){-1};
}

static void set_descriptor(struct record_call *record, struct readiness ready)
{
    struct stat status = {0};
    SYSTEM_CALL(fstat, ready.descriptor, &status);
    record->descriptor = ready.descriptor;
    record->inode = status.st_ino;
    record->flags |= ready.events == POLLOUT ? CALL_IS_OUTPUT : 0;
    record->subject = descriptor_touch(ready.descriptor, ready.events == POLLOUT   ? ROLE_TAKE
                                                         : ready.events == POLLHUP ? ROLE_CLOSE
                                                                                   : ROLE_GIVE);
    /* A child that has ended can be asked for without being reaped. */
    siginfo_t child = {0};
    if (record->subject.medium == MEDIUM_PROCESS_END &&
        SYSTEM_CALL(waitid, WAIT_FOR_PIDFD, ready.descriptor, &child,
                    WEXITED | WNOHANG | WNOWAIT) == 0 &&
        child.si_pid)
        record->subject.id = child.si_pid;
}

static bool is_near(int64_t nanoseconds)
{
    return nanoseconds > -FARTHEST_DEADLINE && nanoseconds < FARTHEST_DEADLINE;
}

static int64_t time_until(const struct timespec *instant, clockid_t clock)
{
    struct timespec now = {0};
    SYSTEM_CALL(clock_gettime, clock, &now);
    return (int64_t)(nanoseconds_of(instant) - nanoseconds_of(&now));
}

static void describe_deadline(struct timeout timeout, long result, struct record_call *record)
{
    /* After a signal, the time may have been overwritten by what was left of it. */
    bool is_intact = timeout.kind >= TIMEOUT_SPAN && timeout.time && result != -EINTR &&
                     memory_is_readable(timeout.time, sizeof *timeout.time) &&
                     (uint64_t)timeout.time->tv_sec < INT64_MAX / SECOND;
    record->deadline = FARTHEST_DEADLINE;
    if (timeout.kind == TIMEOUT_NANOSECONDS) {
        record->deadline = (int64_t)timeout.nanoseconds;
    } else if (is_intact && timeout.kind == TIMEOUT_SPAN) {
        record->deadline = (int64_t)nanoseconds_of(timeout.time);
    } else if (is_intact) {
        int64_t left = time_until(timeout.time, CLOCK_MONOTONIC);
        record->deadline = is_near(left) ? left : time_until(timeout.time, CLOCK_REALTIME);
    }
    if (is_near(record->deadline))
        record->flags |=
            timeout.kind == TIMEOUT_INSTANT ? CALL_IS_DUE_FROM_END : CALL_IS_DUE_FROM_START;
}

static void describe_subject(const struct waiting_call *call, long result,
                             struct record_call *record)
{
    enum call_kind kind = call->kind;
    if (kind >= CALL_READ && kind <= CALL_FILE_LOCK)
        set_descriptor(record,
                       (struct readiness){call->object, kind == CALL_WRITE ? POLLOUT : POLLIN});
    else if (kind >= CALL_POLL && kind <= CALL_EPOLL && result > 0)
        set_descriptor(record, first_ready(call, result));
    else if (kind == CALL_JOIN)
        record->subject = (struct touch){call->object, 0, MEDIUM_THREAD_END};
    else if (kind == CALL_CHILD)
        record->subject = (struct touch){result > 0 ? result : 0, 0, MEDIUM_PROCESS_END};
    else if (kind == CALL_MEMORY)
        record->subject = (struct touch){call->object, 0, call->detail};
    else if (kind == CALL_SLEEP || kind == CALL_SIGNAL)
        record->subject.medium = kind == CALL_SLEEP ? MEDIUM_TIMER : MEDIUM_SIGNAL;
}

void outcome_describe(const struct waiting_call *call, long result, struct record_call *record)
{
    record->descriptor = -1;
    record->inode = 0;
    record->subject = (struct touch){0};
    describe_deadline(call->timeout, result, record);
    describe_subject(call, result, record);

    enum call_kind kind = call->kind;
    /* Sockets and sigtimedwait() say EAGAIN for a timeout. */
    bool may_say_again = kind == CALL_SIGNAL || (kind >= CALL_READ && kind <= CALL_ACCEPT);
    bool has_timed_out = result == -ETIMEDOUT || result == -ETIME ||
                         (result == -EAGAIN && may_say_again) ||
                         (result == 0 && kind >= CALL_POLL && kind <= CALL_EPOLL);
    record->cause = has_timed_out      ? (struct touch){.medium = MEDIUM_TIMER}
                    : result == -EINTR ? (struct touch){.medium = MEDIUM_SIGNAL}
                                       : record->subject;
    if (!has_timed_out && ((kind == CALL_READ && result == 0) || result == -EPIPE))
        record->cause.role = ROLE_CLOSE;
}
