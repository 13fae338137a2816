#include "record/control/client.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/wire/session.h"
#include "record/rings/ids.h"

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

/* The recorder whose arena the process has mapped, which finds it for an orphan too; or 0. */
static int32_t recorder_in_maps(int32_t pid)
{
    static const char mark[] = "/memfd:" ARENA_NAME_PREFIX;
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid), *maps = NULL;
    const char *found = g_file_get_contents(path, &maps, NULL, NULL) ? strstr(maps, mark) : NULL;
    return found ? strtol(found + strlen(mark), NULL, 10) : 0;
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
    return connection >= 0 ? connection : connect_by_pid(recorders, recorder_in_maps(pid));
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
    size_t size = offsetof(struct request_message, path) + strlen(request.path) + 1;
    bool is_answered = send(connection, &request, size, MSG_NOSIGNAL) > 0 &&
                       recv(connection, &reply, sizeof reply - 1, 0) > 0;
    close(connection);
    if (is_answered && reply.code == 0)
        return g_strdup(reply.text);
    fail(error, "%s", is_answered ? reply.text : "the recorder ended without answering");
    return NULL;
}
