#include "record/control/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"

/* Anyone may connect, so those who then stay silent must not use up the descriptors. */
#define MAX_SILENT_CALLERS 256

static bool watch(const struct listener *listener, int descriptor, int operation)
{
    struct epoll_event event = {.events = EPOLLIN};
    return listener->watcher < 0 ||
           epoll_ctl(listener->watcher, operation, descriptor, &event) == 0;
}

/* Those of killed recorders. One that lives refuses a datagram for its type, and never notices. */
static void remove_dead_sockets(void)
{
    glob_t found = {0};
    glob(SOCKET_PATH_PREFIX "p.*", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        g_strlcpy(address.sun_path, found.gl_pathv[i], sizeof address.sun_path);
        struct stat status;
        if (lstat(address.sun_path, &status) < 0 || !S_ISSOCK(status.st_mode) ||
            status.st_uid != geteuid())
            continue;
        int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        if (connect(probe, (struct sockaddr *)&address, sizeof address) < 0 &&
            errno == ECONNREFUSED)
            unlink(address.sun_path);
        close(probe);
    }
    globfree(&found);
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
    if (role == SOCKET_JOIN_BY_PATH)
        remove_dead_sockets();
    struct sockaddr_un address;
    socklen_t length = recorder_address(name, role, &address);
    if (listener->socket < 0 || (is_watched && listener->watcher < 0) ||
        bind(listener->socket, (struct sockaddr *)&address, length) < 0 ||
        listen(listener->socket, INT_MAX) < 0 || !watch(listener, listener->socket, EPOLL_CTL_ADD))
        return fail_errno(error, errno, "cannot open the recorder's socket");
    listener->path = *address.sun_path ? g_strdup(address.sun_path) : NULL;
    if (listener->path) /* as open as an abstract one: the secret shows who belongs */
        fchmodat(AT_FDCWD, listener->path, 0777, AT_SYMLINK_NOFOLLOW);
    return true;
}

void listener_deinit(struct listener *listener)
{
    if (!listener->callers)
        return;
    for (unsigned i = 0; i < listener->callers->len; i++)
        close(g_array_index(listener->callers, int, i));
    g_array_unref(listener->callers);
    if (listener->path)
        unlink(listener->path);
    g_free(listener->path);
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

int listener_next(struct listener *listener, struct packet *packet)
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
