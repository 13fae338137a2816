#include "record/control/client.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/proc/proc.h"
#include "common/wire/session.h"

/* The recorders whose control sockets are listed in this network namespace. */
static GArray *list_recorders(void)
{
    GArray *recorders = g_array_new(false, false, sizeof(struct recorder_name));
    g_autofree char *table = NULL;
    g_file_get_contents("/proc/net/unix", &table, NULL, NULL);
    for (const char *at = table; at && (at = strstr(at, " @"));) {
        at += strlen(" @");
        g_autofree char *text = g_strndup(at, strcspn(at, "\n"));
        struct recorder_name name;
        if (recorder_name_parse(text, &name))
            g_array_append_val(recorders, name);
    }
    return recorders;
}

/* Anyone can take such a name, so the one who listens must be the process that it names. */
static int connect_to(const struct recorder_name *name)
{
    struct sockaddr_un address;
    socklen_t length = recorder_address(name, SOCKET_CONTROL, &address);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -1;
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (connect(connection, (struct sockaddr *)&address, length) == 0 &&
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == name->pid)
        return connection;
    close(connection);
    return -1;
}

static bool exchange(int connection, const struct request_message *request,
                     struct reply_message *reply)
{
    size_t size = offsetof(struct request_message, path) + strlen(request->path) + 1;
    bool is_answered = send(connection, request, size, MSG_NOSIGNAL) > 0 &&
                       recv(connection, reply, sizeof *reply - 1, 0) > 0;
    close(connection);
    return is_answered;
}

/* For an orphan, and for the further processes of `-p`. A recorder may be suspended. */
static int connect_by_asking(const GArray *recorders, int32_t pid)
{
    for (unsigned i = 0; i < recorders->len; i++) {
        const struct recorder_name *name = &g_array_index(recorders, struct recorder_name, i);
        struct reply_message reply;
        int connection = connect_to(name);
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){2},
                   sizeof(struct timeval));
        if (exchange(connection, &(struct request_message){WIRE_VERSION, COMMAND_FIND, pid},
                     &reply) &&
            reply.code == 0)
            return connect_to(name);
    }
    return -1;
}

static int connect_by_pid(const GArray *recorders, int32_t pid)
{
    int connection = -1;
    for (unsigned i = 0; pid > 0 && connection < 0 && i < recorders->len; i++) {
        const struct recorder_name *name = &g_array_index(recorders, struct recorder_name, i);
        if (name->pid == pid || name->root_pid == pid)
            connection = connect_to(name);
    }
    return connection;
}

static int find_recorder(int32_t pid)
{
    g_autoptr(GArray) recorders = list_recorders();
    int connection = -1;
    for (int32_t at = pid; connection < 0 && at > 0; at = process_parent(at))
        connection = connect_by_pid(recorders, at);
    return connection >= 0 ? connection : connect_by_asking(recorders, pid);
}

char *recorder_ask(int32_t pid, enum wire_command command, const char *path, GError **error)
{
    struct request_message request = {.version = WIRE_VERSION, .command = command};
    if (path && g_strlcpy(request.path, path, sizeof request.path) >= sizeof request.path) {
        fail_errno(error, ENAMETOOLONG, "cannot save there");
        return NULL;
    }
    int connection = find_recorder(pid);
    if (connection < 0) {
        fail(error,
             kill(pid, 0) < 0 && errno == ESRCH ? "there is no process %d"
                                                : "process %d is not being recorded",
             pid);
        return NULL;
    }
    struct reply_message reply = {0};
    bool is_answered = exchange(connection, &request, &reply);
    if (is_answered && reply.code == 0)
        return g_strdup(reply.text);
    fail(error, "%s", is_answered ? reply.text : "the recorder ended without answering");
    return NULL;
}
