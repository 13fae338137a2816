#include "common/proc/system_call.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/proc/optional_call.h"
#include "common/proc/proc.h"
#include "common/wire/recent_calls.h"

enum subject {
    ON_NOTHING,
    ON_TIME,
    ON_SIGNAL,
    ON_DESCRIPTOR,
    ON_OUTPUT,
    ON_FILE_LOCK,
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
    CALL(preadv, ON_DESCRIPTOR), CALL(preadv2, ON_DESCRIPTOR), CALL(write, ON_OUTPUT),
    CALL(writev, ON_OUTPUT), CALL(pwrite64, ON_DESCRIPTOR), CALL(pwritev, ON_DESCRIPTOR),
    CALL(pwritev2, ON_DESCRIPTOR), CALL(recvfrom, ON_DESCRIPTOR), CALL(recvmsg, ON_DESCRIPTOR),
    CALL(recvmmsg, ON_DESCRIPTOR), CALL(sendto, ON_OUTPUT), CALL(sendmsg, ON_OUTPUT),
    CALL(sendmmsg, ON_OUTPUT), CALL(accept, ON_DESCRIPTOR), CALL(accept4, ON_DESCRIPTOR),
    CALL(connect, ON_DESCRIPTOR), CALL(fsync, ON_DESCRIPTOR), CALL(fdatasync, ON_DESCRIPTOR),
    CALL(syncfs, ON_DESCRIPTOR), CALL(sync_file_range, ON_DESCRIPTOR), CALL(flock, ON_FILE_LOCK),
    CALL(fcntl, ON_FILE_LOCK), CALL(ioctl, ON_DESCRIPTOR), CALL(splice, ON_DESCRIPTOR),
    CALL(sendfile, ON_OUTPUT), CALL(copy_file_range, ON_DESCRIPTOR),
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
    CALL(nanosleep, ON_TIME), CALL(clock_nanosleep, ON_TIME),
    CALL(restart_syscall, ON_NOTHING), CALL(rt_sigsuspend, ON_SIGNAL),
    CALL(rt_sigtimedwait, ON_SIGNAL), CALL(semop, ON_NOTHING), CALL(semtimedop, ON_NOTHING),
    CALL(msgrcv, ON_NOTHING), CALL(msgsnd, ON_NOTHING), CALL(io_getevents, ON_NOTHING),
    CALL(sync, ON_NOTHING), CALL(msync, ON_NOTHING), CALL(mmap, ON_NOTHING),
    CALL(munmap, ON_NOTHING), CALL(mprotect, ON_NOTHING), CALL(madvise, ON_NOTHING),
    CALL(close, ON_NOTHING), CALL(kill, ON_NOTHING), CALL(tgkill, ON_NOTHING),
    CALL(exit_group, ON_NOTHING),
#ifdef __x86_64__
    CALL(poll, ON_POLL_LIST), CALL(select, ON_DESCRIPTOR_SET), CALL(epoll_wait, ON_DESCRIPTOR),
    CALL(open, ON_PATH), CALL(stat, ON_PATH), CALL(unlink, ON_PATH), CALL(rename, ON_PATH),
    CALL(mkdir, ON_PATH), CALL(vfork, ON_NEW_CHILD), CALL(pause, ON_SIGNAL),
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
    ssize_t length =
        optional_system_call(SYS_process_vm_readv, tid, (long)&here, 1, (long)&there, 1);
    return MAX(length, 0);
}

static const struct known_call *known_call(long number)
{
    return (size_t)number < G_N_ELEMENTS(known_calls) && known_calls[number].name
               ? &known_calls[number]
               : NULL;
}

const char *system_call_name(long number)
{
    char name[48];
    snprintf(name, sizeof name, "system call %ld", MIN(number, UINT16_MAX));
    return known_call(number) ? known_call(number)->name : g_intern_string(name);
}

struct wait_object descriptor_describe(int32_t pid, int32_t tid, int descriptor,
                                       char name[PATH_MAX])
{
    char link[64];
    snprintf(link, sizeof link, "/proc/%d/task/%d/fd/%d", pid, tid, descriptor);
    ssize_t length = readlink(link, name, PATH_MAX - 1);
    name[MAX(length, 0)] = '\0';
    struct wait_object object = {OBJECT_DESCRIPTOR, descriptor, .name = *name ? name : NULL};
    if (sscanf(name, "pipe:[%" SCNu64, &object.id) == 1) {
        object = (struct wait_object){OBJECT_PIPE, descriptor, .id = object.id};
    } else if (sscanf(name, "socket:[%" SCNu64, &object.id) == 1) {
        object.kind = OBJECT_SOCKET;
        length = getxattr(link, "system.sockprotoname", name, PATH_MAX);
        object.name = length > 0 ? name : NULL;
    } else if (*name == '/') {
        /* Without asking a file system that may be what the thread is waiting for. */
        struct statx facts = {0};
        statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &facts);
        object.kind = S_ISFIFO(facts.stx_mode)  ? OBJECT_PIPE
                      : S_ISCHR(facts.stx_mode) ? OBJECT_DESCRIPTOR
                                                : OBJECT_FILE;
        object.id = facts.stx_ino;
    } else if (g_str_has_suffix(name, "[eventfd]")) {
        object.kind = OBJECT_EVENTFD;
    } else if (g_str_has_suffix(name, "[eventpoll]")) {
        object.kind = OBJECT_EPOLL;
    }
    return object;
}

struct description {
    const uint64_t *arguments;
    int32_t pid, tid;
    struct event_wait *wait;
    struct object_room *room;
};

static void add_object(struct description *description, enum object_kind kind, uint64_t id)
{
    description->room->objects[description->wait->object_count++] =
        (struct wait_object){kind, -1, .id = id};
}

static void add_descriptor(struct description *description, int descriptor, bool is_output)
{
    struct event_wait *wait = description->wait;
    if (descriptor < 0)
        return;
    if (wait->object_count == WAIT_MAX_OBJECTS) {
        wait->unnamed_objects += wait->unnamed_objects < UINT16_MAX;
        return;
    }
    struct wait_object *object = &description->room->objects[wait->object_count];
    *object = descriptor_describe(description->pid, description->tid, descriptor,
                                  description->room->names[wait->object_count++]);
    object->is_output = is_output;
}

static void add_poll_list(struct description *description)
{
    struct pollfd list[256];
    size_t count = MIN(description->arguments[1], G_N_ELEMENTS(list));
    size_t size =
        task_read_memory(description->tid, description->arguments[0], list, count * sizeof *list);
    for (size_t i = 0; i < size / sizeof *list; i++)
        add_descriptor(description, list[i].fd, list[i].events == POLLOUT);
    if (size)
        description->wait->unnamed_objects += description->arguments[1] - count;
}

static void add_descriptor_sets(struct description *description)
{
    int count = CLAMP((int)description->arguments[0], 0, FD_SETSIZE);
    fd_set readable = {0}, writable = {0};
    task_read_memory(description->tid, description->arguments[1], &readable, (count + 7) / 8);
    task_read_memory(description->tid, description->arguments[2], &writable, (count + 7) / 8);
    for (int descriptor = 0; descriptor < count; descriptor++) {
        if (FD_ISSET(descriptor, &readable) || FD_ISSET(descriptor, &writable))
            add_descriptor(description, descriptor, !FD_ISSET(descriptor, &readable));
    }
}

static void add_path(struct description *description, uint64_t address)
{
    char *path = description->room->names[0];
    path[task_read_memory(description->tid, address, path, PATH_MAX - 1)] = '\0';
    add_object(description, OBJECT_FILE, 0);
    description->room->objects[0].name = path;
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
    return is_contended && mutex.__data.__nusers ? thread_outer_id(description->pid, owner) : 0;
}

static void add_futex(struct description *description)
{
    const uint64_t *arguments = description->arguments;
    struct event_wait *wait = description->wait;
    wait->has_timeout = arguments[3];
    wait->peer_tid = mutex_holder(description, (int)arguments[1] & FUTEX_CMD_MASK);
    if (wait->peer_tid) {
        wait->kind = wait->kind == WAIT_SLEEP ? WAIT_LOCK : wait->kind;
        add_object(description, OBJECT_MUTEX, arguments[0]);
        return;
    }
    /* The kernel wakes this futex, which holds the thread's id, when the thread ends. */
    int32_t awaited =
        arguments[1] & FUTEX_PRIVATE_FLAG ? 0 : thread_outer_id(description->pid, arguments[2]);
    wait->peer_tid = awaited == description->pid ? 0 : awaited;
    add_object(description, wait->peer_tid ? OBJECT_THREAD : OBJECT_FUTEX,
               wait->peer_tid ? (uint64_t)awaited : arguments[0]);
}

static void add_child(struct description *description, int32_t inner)
{
    char list[256];
    int32_t found = 0;
    proc_read(list, sizeof list, "/proc/%d/task/%d/children", description->pid, description->tid);
    if (inner > 0 && task_inner_id(description->pid) == description->pid)
        found = inner;
    for (char *at = list; !found && inner > 0 && g_ascii_isdigit(*at); at++) {
        int32_t child = strtol(at, &at, 10);
        found = task_inner_id(child) == inner ? child : 0;
        if (!*at)
            break;
    }
    add_object(description, OBJECT_CHILD, found);
    description->wait->peer_tid = found;
    if (!found && *list && strlen(list) < 64)
        description->room->objects[0].name =
            g_strchomp(memcpy(description->room->names[0], list, 64));
}

static void add_subject(struct description *description, enum subject subject)
{
    const uint64_t *arguments = description->arguments;
    switch (subject) {
    case ON_NOTHING:
        break;
    case ON_TIME:
    case ON_SIGNAL:
        add_object(description, subject == ON_TIME ? OBJECT_TIME : OBJECT_SIGNAL, 0);
        break;
    case ON_DESCRIPTOR:
    case ON_OUTPUT:
    case ON_FILE_LOCK:
        add_descriptor(description, arguments[0], subject == ON_OUTPUT);
        if (subject == ON_FILE_LOCK && description->wait->kind == WAIT_SLEEP)
            description->room->objects[0].kind = OBJECT_FILE_LOCK;
        break;
    case ON_POLL_LIST:
        add_poll_list(description);
        description->wait->has_timeout = true;
        break;
    case ON_DESCRIPTOR_SET:
        add_descriptor_sets(description);
        description->wait->has_timeout = true;
        break;
    case ON_PATH:
    case ON_PATH_AT:
        add_path(description, arguments[subject == ON_PATH_AT]);
        break;
    case ON_FUTEX:
        add_futex(description);
        break;
    case ON_CHILD:
        add_child(description, arguments[0]);
        break;
    case ON_CHILD_BY_TYPE:
        add_child(description, (idtype_t)arguments[0] == P_PID ? arguments[1] : 0);
        break;
    case ON_NEW_CHILD:
        /* After vfork a parent sleeps uninterruptibly, but for no disk. */
        if (description->wait->kind == WAIT_DISK)
            description->wait->kind = WAIT_SLEEP;
        break;
    }
}

void system_call_describe(const struct system_call *call, int32_t pid, int32_t tid,
                          struct event_wait *wait, struct object_room *room)
{
    wait->objects = room->objects;
    wait->system_call = call->number >= 0         ? system_call_name(call->number)
                        : wait->kind == WAIT_DISK ? "page fault"
                                                  : "";
    if (known_call(call->number))
        add_subject(&(struct description){call->arguments, pid, tid, wait, room},
                    known_call(call->number)->subject);
}
