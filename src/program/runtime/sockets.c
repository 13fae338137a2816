#include "program/runtime/sockets.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

/* Anyone may take the name of a recorder that has gone, and must not be sent our stacks. */
static bool is_recorder(int connection, int32_t *pid)
{
    const struct session *session = &membership.session;
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    if (SYSTEM_CALL(getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;
    *pid = peer.pid;
    /* Namespaces change the ids: the recorder's user shows as ours, and its pid as 0. */
    return peer.uid == session->uid || (peer.uid == (uid_t)SYSTEM_CALL(geteuid) &&
                                        (peer.pid == session->recorder.pid || peer.pid == 0));
}

static int connect_to(enum socket_role role, int flags, int32_t *recorder_pid)
{
    int connection = SYSTEM_CALL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0);
    if (connection < 0)
        return connection;
    struct sockaddr_un address;
    socklen_t length = recorder_address(&membership.session.recorder, role, &address);
    int result;
    while ((result = SYSTEM_CALL(connect, connection, &address, length)) == -EINTR)
        continue;
    if (result == 0 && is_recorder(connection, recorder_pid))
        return connection;
    SYSTEM_CALL(close, connection);
    return result == 0 || result == -ECONNREFUSED ? -ESRCH : result;
}

int sockets_connect_to_join(bool *is_nested)
{
    int32_t recorder_pid = 0;
    int connection = connect_to(SOCKET_JOIN, SOCK_NONBLOCK, &recorder_pid);
    if (connection == -ESRCH)
        connection = connect_to(SOCKET_JOIN_BY_PATH, SOCK_NONBLOCK, &recorder_pid);
    *is_nested = recorder_pid != membership.session.recorder.pid;
    return connection == -ENOENT ? -ESRCH : connection;
}

static struct join_message join_message(uint64_t ticks)
{
    const struct session *session = &membership.session;
    return (struct join_message){
        WIRE_VERSION, SYSTEM_CALL(getpid), {session->secret[0], session->secret[1]}, ticks};
}

/* A user may have only as many descriptors in transit as the sender's soft limit on open ones. */
static long send_descriptor(int connection, const struct msghdr *message)
{
    long result = SYSTEM_CALL(sendmsg, connection, message, MSG_DONTWAIT | MSG_NOSIGNAL);
    struct rlimit limit = {0};
    if (result != -ETOOMANYREFS || SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, 0, &limit) < 0)
        return result;
    struct rlimit highest = {limit.rlim_max, limit.rlim_max};
    SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, &highest, 0);
    result = SYSTEM_CALL(sendmsg, connection, message, MSG_DONTWAIT | MSG_NOSIGNAL);
    SYSTEM_CALL(prlimit64, 0, RLIMIT_NOFILE, &limit, 0);
    return result;
}

int sockets_send_arena(int connection, int file)
{
    struct join_message join = join_message(link_current()->name.join_ticks);
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof file)];
    } control = {.header = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &file, sizeof file);
    struct msghdr message = {
        .msg_iov = &(struct iovec){&join, sizeof join},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    long result = send_descriptor(connection, &message);
    return result < 0 ? result : 0;
}

void sockets_tell_absence(const struct image_facts *image)
{
    static struct absence_message message BULKY; /* the limit on the stack may be tiny too */
    int connection = sockets_connect_to_join(&(bool){false});
    if (connection < 0)
        return;
    message.age = thread_run_time(0);
    message.parent_pid = SYSTEM_CALL(getppid);
    message.join = join_message(link_ticks());
    size_t size = offsetof(struct absence_message, arguments) +
                  image_describe(image, message.name, message.arguments);
    SYSTEM_CALL(sendto, connection, &message, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    SYSTEM_CALL(close, connection);
}

bool sockets_receive(int connection, struct reply_message *reply)
{
    long size;
    while ((size = SYSTEM_CALL(read, connection, reply, sizeof *reply - 1)) == -EINTR)
        continue;
    bool is_whole = size > (long)offsetof(struct reply_message, text);
    reply->text[is_whole ? size - offsetof(struct reply_message, text) : 0] = '\0';
    return is_whole;
}

static int send_request(int connection, enum wire_command command, const char *path)
{
    const struct session *session = &membership.session;
    struct {
        uint16_t version, command;
        int32_t subject;
        uint64_t secret[2];
    } start = {WIRE_VERSION, command, 0, {session->secret[0], session->secret[1]}};
    _Static_assert(sizeof start == offsetof(struct request_message, path), "the same layout");
    struct iovec parts[] = {{&start, sizeof start}, {(char *)path, strlen(path) + 1}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    return SYSTEM_CALL(sendmsg, connection, &message, MSG_NOSIGNAL);
}

int sockets_request(enum wire_command command, const char *path, struct reply_message *reply)
{
    reply->text[0] = '\0';
    int32_t recorder_pid;
    int connection = may_call_kernel() ? connect_to(SOCKET_CONTROL, 0, &recorder_pid) : -EPERM;
    if (connection < 0)
        return connection;
    bool is_answered = send_request(connection, command, path ? path : "") > 0 &&
                       sockets_receive(connection, reply);
    SYSTEM_CALL(close, connection);
    return is_answered ? -reply->code : -ESRCH;
}

void complain(const char *message)
{
    struct iovec parts[] = {{"setae: ", 7}, {(char *)message, strlen(message)}, {"\n", 1}};
    SYSTEM_CALL(writev, 2, parts, COUNT_OF(parts));
}
