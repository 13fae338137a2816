/* The calls that wait on a descriptor, and those that change what a descriptor leads to. */
#include <stdarg.h>

#include "program/preload/waits.h"
#include "program/runtime/files/files.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/waits/addresses.h"
#include "program/runtime/waits/descriptors.h"
#include "program/runtime/waits/epoll_sets.h"
#include "program/runtime/waits/touches.h"

#define STREAM_HOOK(name, kind, number, parameters, arguments) \
    WAITING_HOOK(ssize_t, name, parameters, arguments, BY_ERRNO, kind, SYS_##number, fd, 0)
/* For a call whose descriptor may be a file's. */
/* NOLINTBEGIN(bugprone-macro-parentheses): types and lists of parameters */
#define FILE_HOOK(type, name, kind, number, ending, parameters, arguments) \
    type hook_##name parameters                                            \
    {                                                                      \
        BEGIN_WAIT(name, kind, SYS_##number, fd, 0);                       \
        uint64_t start = files_begin();                                    \
        type result = original arguments;                                  \
        waiting_end(&call, BY_ERRNO(result));                              \
        if (start)                                                         \
            ending;                                                        \
        return result;                                                     \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define USES(operation) files_end(&(struct file_call){operation, start, result, fd})
#define BY_ERRNO_OR_ONE(result) ((result) < 0 ? -errno : 1)
#define SELECT_HOOK(name, parameters, arguments, ...)                                   \
    WAITING_HOOK(int, name, parameters, arguments, BY_ERRNO, CALL_SELECT, SYS_pselect6, \
                 (&(struct descriptor_sets){count, in, out}), 0, __VA_ARGS__)

/* select() overwrites its time, so that is read beforehand, where it surely can be. */
static inline int64_t microseconds_in(const struct timeval *time)
{
    const struct thread *thread = thread_locals.thread;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    bool is_near = thread && frame >= thread->stack_low &&
                   (uintptr_t)time + sizeof *time <= thread->stack_high &&
                   (uintptr_t)time - frame < SMALL_PAGE;
    return is_near ? (int64_t)(uint32_t)time->tv_sec * 1000000 + (uint32_t)time->tv_usec : -1;
}

/* clang-format off */
FILE_HOOK(ssize_t, read, CALL_READ, read, USES(FILE_READ),
          (int fd, void *to, size_t size), (fd, to, size))
FILE_HOOK(ssize_t, __read_chk, CALL_READ, read, USES(FILE_READ),
          (int fd, void *to, size_t size, size_t room), (fd, to, size, room))
FILE_HOOK(ssize_t, readv, CALL_READ, readv, USES(FILE_READ),
          (int fd, const struct iovec *to, int count), (fd, to, count))
STREAM_HOOK(recv, CALL_READ, recvfrom, (int fd, void *to, size_t size, int flags),
            (fd, to, size, flags))
STREAM_HOOK(__recv_chk, CALL_READ, recvfrom,
            (int fd, void *to, size_t size, size_t room, int flags), (fd, to, size, room, flags))
STREAM_HOOK(recvfrom, CALL_READ, recvfrom,
            (int fd, void *to, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *length),
            (fd, to, size, flags, from, length))
STREAM_HOOK(__recvfrom_chk, CALL_READ, recvfrom,
            (int fd, void *to, size_t size, size_t room, int flags, __SOCKADDR_ARG from,
             socklen_t *length), (fd, to, size, room, flags, from, length))
WAITING_HOOK(int, recvmmsg,
             (int fd, struct mmsghdr *to, unsigned count, int flags, struct timespec *time),
             (fd, to, count, flags, time), BY_ERRNO, CALL_READ, SYS_recvmmsg, fd, 0)
WAITING_HOOK(int, sendmmsg, (int fd, struct mmsghdr *from, unsigned count, int flags),
             (fd, from, count, flags), BY_ERRNO, CALL_WRITE, SYS_sendmmsg, fd, 0)
STREAM_HOOK(recvmsg, CALL_READ, recvmsg, (int fd, struct msghdr *to, int flags), (fd, to, flags))
FILE_HOOK(ssize_t, write, CALL_WRITE, write, USES(FILE_WRITE),
          (int fd, const void *from, size_t size), (fd, from, size))
FILE_HOOK(ssize_t, writev, CALL_WRITE, writev, USES(FILE_WRITE),
          (int fd, const struct iovec *from, int count), (fd, from, count))
STREAM_HOOK(send, CALL_WRITE, sendto, (int fd, const void *from, size_t size, int flags),
            (fd, from, size, flags))
STREAM_HOOK(sendto, CALL_WRITE, sendto,
            (int fd, const void *from, size_t size, int flags, __CONST_SOCKADDR_ARG to,
             socklen_t length), (fd, from, size, flags, to, length))
STREAM_HOOK(sendmsg, CALL_WRITE, sendmsg, (int fd, const struct msghdr *from, int flags),
            (fd, from, flags))
FILE_HOOK(ssize_t, sendfile, CALL_WRITE, sendfile, files_end_copy(start, result, from, fd),
          (int fd, int from, off_t *offset, size_t size), (fd, from, offset, size))
FILE_HOOK(ssize_t, pread, CALL_SYNC, pread64, USES(FILE_READ),
          (int fd, void *to, size_t size, off_t offset), (fd, to, size, offset))
FILE_HOOK(ssize_t, pread64, CALL_SYNC, pread64, USES(FILE_READ),
          (int fd, void *to, size_t size, off_t offset), (fd, to, size, offset))
FILE_HOOK(ssize_t, pwrite, CALL_SYNC, pwrite64, USES(FILE_WRITE),
          (int fd, const void *from, size_t size, off_t offset), (fd, from, size, offset))
FILE_HOOK(ssize_t, pwrite64, CALL_SYNC, pwrite64, USES(FILE_WRITE),
          (int fd, const void *from, size_t size, off_t offset), (fd, from, size, offset))

WAITING_HOOK(int, eventfd_read, (int fd, eventfd_t *value), (fd, value), BY_ERRNO_OR_ONE,
             CALL_READ, SYS_read, fd, 0)
WAITING_HOOK(int, eventfd_write, (int fd, eventfd_t value), (fd, value), BY_ERRNO_OR_ONE,
             CALL_WRITE, SYS_write, fd, 0)
FILE_HOOK(int, fsync, CALL_SYNC, fsync, USES(FILE_SYNC), (int fd), (fd))
FILE_HOOK(int, fdatasync, CALL_SYNC, fdatasync, USES(FILE_SYNC), (int fd), (fd))

WAITING_HOOK(int, poll, (struct pollfd *list, nfds_t count, int timeout), (list, count, timeout),
             BY_ERRNO, CALL_POLL, SYS_poll, list, count,
             AFTER_MILLISECONDS(timeout))
WAITING_HOOK(int, __poll_chk, (struct pollfd *list, nfds_t count, int timeout, size_t room),
             (list, count, timeout, room), BY_ERRNO, CALL_POLL, SYS_poll, list, count,
             AFTER_MILLISECONDS(timeout))
WAITING_HOOK(int, ppoll,
             (struct pollfd *list, nfds_t count, const struct timespec *time, const sigset_t *mask),
             (list, count, time, mask), BY_ERRNO, CALL_POLL, SYS_ppoll, list, count, AFTER(time))
WAITING_HOOK(int, __ppoll_chk,
             (struct pollfd *list, nfds_t count, const struct timespec *time, const sigset_t *mask,
              size_t room), (list, count, time, mask, room), BY_ERRNO, CALL_POLL, SYS_ppoll, list,
             count, AFTER(time))
SELECT_HOOK(select, (int count, fd_set *in, fd_set *out, fd_set *other, struct timeval *time),
            (count, in, out, other, time), AFTER_MICROSECONDS(microseconds_in(time)))
SELECT_HOOK(pselect, (int count, fd_set *in, fd_set *out, fd_set *other,
                      const struct timespec *time, const sigset_t *mask),
            (count, in, out, other, time, mask), AFTER(time))
WAITING_HOOK(int, epoll_wait, (int set, struct epoll_event *events, int count, int timeout),
             (set, events, count, timeout), BY_ERRNO, CALL_EPOLL, SYS_epoll_wait, set, events,
             AFTER_MILLISECONDS(timeout))
WAITING_HOOK(int, epoll_pwait,
             (int set, struct epoll_event *events, int count, int timeout, const sigset_t *mask),
             (set, events, count, timeout, mask), BY_ERRNO, CALL_EPOLL, SYS_epoll_pwait, set,
             events, AFTER_MILLISECONDS(timeout))
/* clang-format on */

/* A program may look this one up, and find it here although its libc has none. */
int hook_epoll_pwait2(int set, struct epoll_event *events, int count, const struct timespec *time,
                      const sigset_t *mask)
{
    BEGIN_WAIT(epoll_pwait2, CALL_EPOLL, SYS_epoll_pwait, set, events, AFTER(time));
    int result =
        originals.epoll_pwait2 ? original(set, events, count, time, mask) : (errno = ENOSYS, -1);
    waiting_end(&call, BY_ERRNO(result));
    return result;
}

int hook_epoll_ctl(int set, int operation, int descriptor, struct epoll_event *event)
{
    int result = ORIGINAL(epoll_ctl)(set, operation, descriptor, event);
    if (result == 0 && operation != EPOLL_CTL_DEL && link_current())
        epoll_sets_note(set, descriptor, event->data.u64);
    return result;
}

int hook_close(int descriptor)
{
    if (link_current())
        descriptors_report_closing(descriptor, descriptor);
    return ORIGINAL(close)(descriptor);
}

int hook_shutdown(int descriptor, int how)
{
    if (calls_reporter())
        touch_send(descriptor_touch(descriptor, ROLE_CLOSE));
    return ORIGINAL(shutdown)(descriptor, how);
}

int hook_dup2(int from, int to)
{
    if (link_current())
        descriptors_report_closing(to, to);
    return ORIGINAL(dup2)(from, to);
}

/* A writer that never writes is known by its closing only if its descriptor is. */
int hook_pipe(int ends[2])
{
    int result = ORIGINAL(pipe)(ends);
    for (int i = 0; i < 2 && result == 0 && calls_reporter(); i++) {
        descriptor_forget(ends[i]);
        descriptor_touch(ends[i], ROLE_CLOSE);
    }
    return result;
}

/* So that the children of a fork know it by the same number. */
int hook_eventfd(unsigned count, int flags)
{
    int descriptor = ORIGINAL(eventfd)(count, flags);
    if (descriptor >= 0 && calls_reporter()) {
        descriptor_forget(descriptor);
        descriptor_touch(descriptor, ROLE_CLOSE);
    }
    return descriptor;
}

static void report_new_end(int descriptor, enum touch_role role, uint64_t detail)
{
    descriptor_forget(descriptor);
    struct touch end = descriptor_touch(descriptor, role);
    end.detail = detail;
    if (end.medium == MEDIUM_UNIX_SOCKET)
        touch_send(end);
}

int hook_socketpair(int domain, int type, int protocol, int ends[2])
{
    int result = ORIGINAL(socketpair)(domain, type, protocol, ends);
    if (result == 0 && link_is_own()) {
        descriptor_forget(ends[1]);
        report_new_end(ends[0], ROLE_PAIRED, descriptor_touch(ends[1], ROLE_PAIRED).id);
    }
    return result;
}

int hook_connect(int descriptor, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    struct channel listener =
        link_is_own() ? listener_named(address.__sockaddr__, size) : (struct channel){MEDIUM_NONE};
    uint64_t errand = listener.medium ? listener.id + scatter(link_pid()) : 0;
    if (errand) {
        report_new_end(descriptor, ROLE_CONNECTING, errand);
        touch_report(MEDIUM_LISTENER, listener.id);
    }
    BEGIN_WAIT(connect, CALL_CONNECT, SYS_connect, descriptor, 0);
    int result = original(descriptor, address, size);
    if (result < 0 && errand)
        report_new_end(descriptor, ROLE_REFUSED, errand);
    descriptor_forget(descriptor);
    waiting_end(&call, BY_ERRNO(result));
    return result;
}

static void note_accepted(int listener, int descriptor)
{
    struct ucred client = {0};
    socklen_t size = sizeof client;
    if (descriptor < 0 || !link_is_own())
        return;
    descriptor_forget(descriptor);
    if (SYSTEM_CALL(getsockopt, descriptor, SOL_SOCKET, SO_PEERCRED, &client, &size) == 0 &&
        client.pid)
        report_new_end(descriptor, ROLE_ACCEPTED,
                       descriptor_touch(listener, ROLE_TAKE).id + scatter(client.pid));
}

int hook_accept4(int listener, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
    BEGIN_WAIT(accept4, CALL_ACCEPT, SYS_accept4, listener, 0);
    int result = original(listener, address, size, flags);
    note_accepted(listener, result);
    waiting_end(&call, BY_ERRNO(result));
    return result;
}

int hook_accept(int listener, __SOCKADDR_ARG address, socklen_t *size)
{
    BEGIN_WAIT(accept, CALL_ACCEPT, SYS_accept, listener, 0);
    int result = original(listener, address, size);
    note_accepted(listener, result);
    waiting_end(&call, BY_ERRNO(result));
    return result;
}

static void report_unlocking(int descriptor)
{
    if (calls_reporter())
        touch_send(descriptor_touch(descriptor, ROLE_GIVE));
}

int hook_flock(int descriptor, int operation)
{
    if (operation & LOCK_UN)
        report_unlocking(descriptor);
    else
        descriptor_note_lock(descriptor);
    BEGIN_WAIT(flock, CALL_FILE_LOCK, SYS_flock, descriptor, 0);
    int result = original(descriptor, operation);
    waiting_end(&call, BY_ERRNO(result));
    return result;
}

static bool sets_lock(int descriptor, int command, const struct flock *lock)
{
    if ((command != F_SETLK && command != F_SETLKW && command != F_OFD_SETLK &&
         command != F_OFD_SETLKW) ||
        !calls_reporter() || !memory_is_readable(lock, sizeof *lock))
        return false;
    if (lock->l_type == F_UNLCK)
        report_unlocking(descriptor);
    else
        descriptor_note_lock(descriptor);
    return true;
}

#define CONTROL_HOOK(name)                                          \
    int hook_##name(int descriptor, int command, ...)               \
    {                                                               \
        va_list rest;                                               \
        va_start(rest, command);                                    \
        void *argument = va_arg(rest, void *);                      \
        va_end(rest);                                               \
        if (!sets_lock(descriptor, command, argument))              \
            return ORIGINAL(name)(descriptor, command, argument);   \
        BEGIN_WAIT(name, CALL_FILE_LOCK, SYS_fcntl, descriptor, 0); \
        int result = original(descriptor, command, argument);       \
        waiting_end(&call, BY_ERRNO(result));                       \
        return result;                                              \
    }

CONTROL_HOOK(fcntl)
CONTROL_HOOK(fcntl64)
