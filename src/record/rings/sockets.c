#include "record/rings/sockets.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/base/error.h"

/* Anyone may connect, so those who then stay silent must not use up the descriptors. */
#define MAX_SILENT_CALLERS 256

struct packet {
    void *bytes;
    size_t capacity, size;
    int file; /* the descriptor that came with it, or -1 */
    struct ucred peer;
};

static bool watch(const struct listener *listener, int descriptor, int operation)
{
    struct epoll_event event = {.events = EPOLLIN};
    return listener->watcher < 0 ||
           epoll_ctl(listener->watcher, operation, descriptor, &event) == 0;
}

bool listener_init(struct listener *listener, const struct recorder_name *name,
                   enum socket_role role, GError **error)
{
    bool is_watched = role == SOCKET_CONTROL;
    *listener = (struct listener){
        .socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
        .callers = g_array_new(false, false, sizeof(int)),
        .watcher = is_watched ? epoll_create1(EPOLL_CLOEXEC) : -1,
    };
    struct sockaddr_un address;
    socklen_t length = recorder_address(name, role, &address);
    if (listener->socket < 0 || (is_watched && listener->watcher < 0) ||
        bind(listener->socket, (struct sockaddr *)&address, length) < 0 ||
        listen(listener->socket, INT_MAX) < 0 || !watch(listener, listener->socket, EPOLL_CTL_ADD))
        return fail_errno(error, errno, "cannot open the recorder's socket");
    return true;
}

void listener_deinit(struct listener *listener)
{
    if (!listener->callers)
        return;
    for (unsigned i = 0; i < listener->callers->len; i++)
        close(g_array_index(listener->callers, int, i));
    g_array_unref(listener->callers);
    if (listener->socket >= 0)
        close(listener->socket);
    if (listener->watcher >= 0)
        close(listener->watcher);
}

static int take_caller(struct listener *listener, unsigned index)
{
    int connection = g_array_index(listener->callers, int, index);
    g_array_remove_index(listener->callers, index);
    watch(listener, connection, EPOLL_CTL_DEL);
    return connection;
}

/* False if nothing has come yet. A caller that hung up gives an empty packet. */
static bool receive(int connection, struct packet *packet)
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(int))];
    } control;
    struct msghdr message = {
        .msg_iov = &(struct iovec){packet->bytes, packet->capacity},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = CMSG_LEN(sizeof(int)), /* the kernel closes any further descriptors */
    };
    ssize_t size = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == EAGAIN)
        return false;
    packet->size = MAX(size, 0);
    packet->file = -1;
    if (size >= 0 && message.msg_controllen >= CMSG_LEN(sizeof(int)) &&
        control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&packet->file, CMSG_DATA(&control.header), sizeof(int));
    socklen_t length = sizeof packet->peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &packet->peer, &length) < 0)
        packet->size = 0;
    return true;
}

/* The connection of the next caller that has spoken, or -1. */
static int next_packet(struct listener *listener, struct packet *packet)
{
    for (unsigned i = 0; i < listener->callers->len; i++) {
        if (receive(g_array_index(listener->callers, int, i), packet))
            return take_caller(listener, i);
    }
    int connection;
    /* An accept() that finds nobody still builds a socket, which is dear in every round. */
    while (poll(&(struct pollfd){listener->socket, POLLIN}, 1, 0) > 0 &&
           (connection = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
        if (receive(connection, packet))
            return connection;
        if (listener->callers->len == MAX_SILENT_CALLERS)
            close(take_caller(listener, 0));
        g_array_append_val(listener->callers, connection);
        watch(listener, connection, EPOLL_CTL_ADD);
    }
    return -1;
}

static bool knows_secret(const uint64_t secret[2], const struct session *session)
{
    return ((secret[0] ^ session->secret[0]) | (secret[1] ^ session->secret[1])) == 0;
}

struct member *listener_next_member(struct listener *listener, const struct session *session,
                                    uint64_t *join_ticks)
{
    struct join_message join;
    struct packet packet = {&join, sizeof join};
    struct member *member = NULL;
    for (int connection; !member && (connection = next_packet(listener, &packet)) >= 0;) {
        /* The secret, not the uid, shows membership: a process may have changed its user. */
        if (packet.size == sizeof join && join.version == WIRE_VERSION &&
            knows_secret(join.secret, session) && packet.peer.pid > 0) {
            member = member_create(packet.file, packet.peer.pid, join.pid);
            *join_ticks = join.ticks;
        }
        if (packet.file >= 0)
            close(packet.file);
        close(connection);
    }
    return member;
}

int request_check(const struct request_message *message, size_t size, const struct ucred *peer,
                  const struct session *session, struct control_request *request,
                  const char **reason)
{
    static const enum control_command commands[COMMAND_COUNT] = {
        [COMMAND_START] = CONTROL_START,   [COMMAND_STOP] = CONTROL_STOP,
        [COMMAND_PAUSE] = CONTROL_PAUSE,   [COMMAND_RESUME] = CONTROL_RESUME,
        [COMMAND_STATUS] = CONTROL_STATUS, [COMMAND_SAVE] = CONTROL_SAVE,
        [COMMAND_EXIT] = CONTROL_EXIT,
    };
    size_t path_offset = offsetof(struct request_message, path);
    if (size <= path_offset || message->version != WIRE_VERSION ||
        message->command >= COMMAND_COUNT || !memchr(message->path, '\0', size - path_offset) ||
        (message->path[0] && message->path[0] != '/')) {
        *reason = "the recorder does not understand the request: is it of another version?";
        return EPROTO;
    }
    bool from_library = knows_secret(message->secret, session);
    /* The process that started the recorder may end it, even if it has changed its user since. */
    bool is_allowed = message->command == COMMAND_EXIT
                          ? from_library && peer->pid == session->recorder.root_pid
                          : peer->uid == session->uid || peer->uid == 0;
    if (!is_allowed) {
        *reason = "only the recording's own user or root may steer it";
        return EPERM;
    }
    *request = (struct control_request){
        .command = commands[message->command],
        .from_library = from_library,
        .pid = peer->pid,
        .path = message->path[0] ? message->path : NULL,
    };
    return 0;
}

bool listener_next_request(struct listener *listener, const struct session *session,
                           struct request_message *message, struct control_request *request)
{
    struct packet packet = {message, sizeof *message};
    for (int connection; (connection = next_packet(listener, &packet)) >= 0;) {
        if (packet.file >= 0)
            close(packet.file);
        const char *reason;
        int code = request_check(message, packet.size, &packet.peer, session, request, &reason);
        if (code == 0) {
            request->connection = connection;
            return true;
        }
        control_reply(connection, code, reason);
    }
    return false;
}

void reply_send(int connection, int code, const char *text)
{
    struct reply_message reply = {.code = code};
    g_strlcpy(reply.text, text ? text : "", sizeof reply.text);
    send(connection, &reply, offsetof(struct reply_message, text) + strlen(reply.text) + 1,
         MSG_DONTWAIT | MSG_NOSIGNAL);
}

void control_reply(int connection, int code, const char *text)
{
    reply_send(connection, code, text);
    close(connection);
}
