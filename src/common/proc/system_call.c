#include "common/proc/system_call.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/proc/proc.h"

#define MOST_DESCRIPTORS_NAMED 3

enum subject {
    ON_NOTHING,
    ON_DESCRIPTOR,
    ON_POLL_LIST,
    ON_DESCRIPTOR_SET,
    ON_PATH,
    ON_PATH_AT,
    ON_FUTEX,
    ON_CHILD,
    ON_CHILD_BY_TYPE,
    ON_NEW_CHILD,
};

#define CALL(name, subject) [SYS_##name] = {#name, subject}

/* The calls that commonly block. */
static const struct known_call {
    const char *name;
    enum subject subject;
} known_calls[] = {
    /* clang-format off */
    CALL(read, ON_DESCRIPTOR), CALL(readv, ON_DESCRIPTOR), CALL(pread64, ON_DESCRIPTOR),
    CALL(preadv, ON_DESCRIPTOR), CALL(preadv2, ON_DESCRIPTOR), CALL(write, ON_DESCRIPTOR),
    CALL(writev, ON_DESCRIPTOR), CALL(pwrite64, ON_DESCRIPTOR), CALL(pwritev, ON_DESCRIPTOR),
    CALL(pwritev2, ON_DESCRIPTOR), CALL(recvfrom, ON_DESCRIPTOR), CALL(recvmsg, ON_DESCRIPTOR),
    CALL(recvmmsg, ON_DESCRIPTOR), CALL(sendto, ON_DESCRIPTOR), CALL(sendmsg, ON_DESCRIPTOR),
    CALL(sendmmsg, ON_DESCRIPTOR), CALL(accept, ON_DESCRIPTOR), CALL(accept4, ON_DESCRIPTOR),
    CALL(connect, ON_DESCRIPTOR), CALL(fsync, ON_DESCRIPTOR), CALL(fdatasync, ON_DESCRIPTOR),
    CALL(syncfs, ON_DESCRIPTOR), CALL(sync_file_range, ON_DESCRIPTOR), CALL(flock, ON_DESCRIPTOR),
    CALL(fcntl, ON_DESCRIPTOR), CALL(ioctl, ON_DESCRIPTOR), CALL(splice, ON_DESCRIPTOR),
    CALL(sendfile, ON_DESCRIPTOR), CALL(copy_file_range, ON_DESCRIPTOR),
    CALL(getdents64, ON_DESCRIPTOR), CALL(ftruncate, ON_DESCRIPTOR), CALL(fallocate, ON_DESCRIPTOR),
    CALL(epoll_pwait, ON_DESCRIPTOR), CALL(epoll_pwait2, ON_DESCRIPTOR),
    CALL(io_uring_enter, ON_DESCRIPTOR), CALL(mq_timedreceive, ON_DESCRIPTOR),
    CALL(mq_timedsend, ON_DESCRIPTOR),
    CALL(ppoll, ON_POLL_LIST), CALL(pselect6, ON_DESCRIPTOR_SET),
    CALL(execve, ON_PATH), CALL(openat, ON_PATH_AT), CALL(newfstatat, ON_PATH_AT),
    CALL(statx, ON_PATH_AT), CALL(unlinkat, ON_PATH_AT), CALL(mkdirat, ON_PATH_AT),
    CALL(renameat, ON_PATH_AT), CALL(renameat2, ON_PATH_AT),
    CALL(futex, ON_FUTEX), CALL(wait4, ON_CHILD), CALL(waitid, ON_CHILD_BY_TYPE),
    CALL(clone, ON_NEW_CHILD), CALL(clone3, ON_NEW_CHILD),
    CALL(nanosleep, ON_NOTHING), CALL(clock_nanosleep, ON_NOTHING),
    CALL(restart_syscall, ON_NOTHING), CALL(rt_sigsuspend, ON_NOTHING),
    CALL(rt_sigtimedwait, ON_NOTHING), CALL(semop, ON_NOTHING), CALL(semtimedop, ON_NOTHING),
    CALL(msgrcv, ON_NOTHING), CALL(msgsnd, ON_NOTHING), CALL(io_getevents, ON_NOTHING),
    CALL(sync, ON_NOTHING), CALL(msync, ON_NOTHING), CALL(mmap, ON_NOTHING),
    CALL(munmap, ON_NOTHING), CALL(mprotect, ON_NOTHING), CALL(madvise, ON_NOTHING),
    CALL(close, ON_NOTHING), CALL(kill, ON_NOTHING), CALL(tgkill, ON_NOTHING),
    CALL(exit_group, ON_NOTHING),
#ifdef __x86_64__
    CALL(poll, ON_POLL_LIST), CALL(select, ON_DESCRIPTOR_SET), CALL(epoll_wait, ON_DESCRIPTOR),
    CALL(open, ON_PATH), CALL(stat, ON_PATH), CALL(unlink, ON_PATH), CALL(rename, ON_PATH),
    CALL(mkdir, ON_PATH), CALL(vfork, ON_NEW_CHILD), CALL(pause, ON_NOTHING),
#endif
    /* clang-format on */
};

bool system_call_parse(const char *text, struct system_call *call)
{
    char *at;
    *call = (struct system_call){.number = strtol(text, &at, 10)};
    if (at == text)
        return false;
    for (size_t i = 0; call->number >= 0 && i < G_N_ELEMENTS(call->arguments); i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return true;
}

size_t task_read_memory(int32_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec here = {bytes, size}, there = {(void *)address, size};
    ssize_t length = process_vm_readv(tid, &here, 1, &there, 1, 0);
    return MAX(length, 0);
}

struct description {
    const uint64_t *arguments;
    int32_t pid, tid;
    struct event_wait *wait;
    GString *object;
    unsigned descriptors;
};

static void name_descriptor(struct description *description, int descriptor)
{
    GString *object = description->object;
    if (descriptor < 0 || description->descriptors++ >= MOST_DESCRIPTORS_NAMED)
        return;
    char link[64], target[PATH_MAX], protocol[32];
    snprintf(link, sizeof link, "/proc/%d/task/%d/fd/%d", description->pid, description->tid,
             descriptor);
    ssize_t length = readlink(link, target, sizeof target - 1);
    target[MAX(length, 0)] = '\0';

    if (object->len)
        g_string_append(object, ", ");
    if (g_str_has_prefix(target, "socket:") &&
        (length = getxattr(link, "system.sockprotoname", protocol, sizeof protocol)) > 0)
        g_string_append_printf(object, "%.*s ", (int)length, protocol);
    g_string_append_printf(object, *target ? "%s (fd %d)" : "%sfd %d", target, descriptor);
}

static void name_poll_list(struct description *description)
{
    struct pollfd list[256];
    size_t count = MIN(description->arguments[1], G_N_ELEMENTS(list));
    size_t size =
        task_read_memory(description->tid, description->arguments[0], list, count * sizeof *list);
    for (size_t i = 0; i < size / sizeof *list; i++)
        name_descriptor(description, list[i].fd);
    if (size)
        description->descriptors += description->arguments[1] - count;
}

static void name_descriptor_sets(struct description *description)
{
    int count = CLAMP((int)description->arguments[0], 0, FD_SETSIZE);
    fd_set readable = {0}, writable = {0};
    task_read_memory(description->tid, description->arguments[1], &readable, (count + 7) / 8);
    task_read_memory(description->tid, description->arguments[2], &writable, (count + 7) / 8);
    for (int descriptor = 0; descriptor < count; descriptor++) {
        if (FD_ISSET(descriptor, &readable) || FD_ISSET(descriptor, &writable))
            name_descriptor(description, descriptor);
    }
}

static void name_path(struct description *description, uint64_t address)
{
    char path[PATH_MAX];
    path[task_read_memory(description->tid, address, path, sizeof path - 1)] = '\0';
    g_string_append(description->object, path);
}

static bool is_sibling(const struct description *description, int32_t tid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d", description->pid, tid);
    return tid > 0 && access(path, F_OK) == 0;
}

/* Any futex might be a lock. It is called one only if it reads as a held glibc mutex. */
static int32_t mutex_holder(const struct description *description, int operation)
{
    pthread_mutex_t mutex;
    if (task_read_memory(description->tid, description->arguments[0], &mutex, sizeof mutex) <
        sizeof mutex)
        return 0;
    int32_t owner = mutex.__data.__owner;
    bool word_names_owner = (mutex.__data.__lock & FUTEX_TID_MASK) == owner;
    bool is_contended = operation == FUTEX_LOCK_PI || word_names_owner ||
                        (mutex.__data.__lock == 2 && (uint32_t)description->arguments[2] == 2);
    return is_contended && mutex.__data.__nusers && is_sibling(description, owner) ? owner : 0;
}

static void name_futex(struct description *description)
{
    uint64_t address = description->arguments[0];
    int flags = description->arguments[1];
    int32_t expected = description->arguments[2];
    struct event_wait *wait = description->wait;

    wait->holder_tid = mutex_holder(description, flags & FUTEX_CMD_MASK);
    if (wait->holder_tid && wait->kind == WAIT_SLEEP)
        wait->kind = WAIT_LOCK;
    /* The kernel wakes this futex, which holds the thread's id, when the thread ends. */
    bool is_join = !wait->holder_tid && !(flags & FUTEX_PRIVATE_FLAG) &&
                   expected != description->pid && is_sibling(description, expected);
    if (is_join)
        g_string_printf(description->object, "end of thread %d", expected);
    else
        g_string_printf(description->object, "%s 0x%" PRIx64, wait->holder_tid ? "mutex" : "futex",
                        address);
}

static void name_child(struct description *description, int32_t child)
{
    if (child > 0) {
        g_string_printf(description->object, "child %d", child);
        return;
    }
    char children[64];
    ssize_t length = proc_read(children, sizeof children, "/proc/%d/task/%d/children",
                               description->pid, description->tid);
    g_string_append(description->object, "any child");
    if (length > 0 && (size_t)length < sizeof children - 1)
        g_string_append_printf(description->object, " (%s)", g_strchomp(children));
}

static void name_subject(struct description *description, enum subject subject)
{
    const uint64_t *arguments = description->arguments;
    switch (subject) {
    case ON_NOTHING:
        break;
    case ON_DESCRIPTOR:
        name_descriptor(description, arguments[0]);
        break;
    case ON_POLL_LIST:
        name_poll_list(description);
        break;
    case ON_DESCRIPTOR_SET:
        name_descriptor_sets(description);
        break;
    case ON_PATH:
    case ON_PATH_AT:
        name_path(description, arguments[subject == ON_PATH_AT]);
        break;
    case ON_FUTEX:
        name_futex(description);
        break;
    case ON_CHILD:
        name_child(description, arguments[0]);
        break;
    case ON_CHILD_BY_TYPE:
        name_child(description, (idtype_t)arguments[0] == P_PID ? arguments[1] : 0);
        break;
    case ON_NEW_CHILD:
        /* After vfork a parent sleeps uninterruptibly, but for no disk. */
        if (description->wait->kind == WAIT_DISK)
            description->wait->kind = WAIT_SLEEP;
        break;
    }
    if (description->descriptors > MOST_DESCRIPTORS_NAMED)
        g_string_append_printf(description->object, " and %u more",
                               description->descriptors - MOST_DESCRIPTORS_NAMED);
}

void system_call_describe(const struct system_call *call, int32_t pid, int32_t tid,
                          struct event_wait *wait, GString *object)
{
    g_string_truncate(object, 0);
    wait->call = wait->object = "";
    if (call->number < 0) {
        wait->call = wait->kind == WAIT_DISK ? "page fault" : "";
    } else if ((size_t)call->number < G_N_ELEMENTS(known_calls) && known_calls[call->number].name) {
        struct description description = {call->arguments, pid, tid, wait, object};
        name_subject(&description, known_calls[call->number].subject);
        wait->call = known_calls[call->number].name;
        wait->object = object->str;
    } else {
        g_string_printf(object, "system call %ld", call->number);
        wait->call = object->str;
    }
}
