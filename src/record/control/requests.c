#include "record/control/requests.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int request_check(const struct request_message *message, size_t size, const struct ucred *peer,
                  const struct session *session, struct control_request *request,
                  const char **reason)
{
    size_t path_offset = offsetof(struct request_message, path);
    if (size <= path_offset || message->version != WIRE_VERSION ||
        message->command >= COMMAND_COUNT || !memchr(message->path, '\0', size - path_offset) ||
        (message->path[0] && message->path[0] != '/')) {
        *reason = "the recorder does not understand the request: is it of another version?";
        return EPROTO;
    }
    bool from_library = session_has_secret(session, message->secret);
    /* The process that started the recorder may end it, even if it has changed its user since. */
    bool is_allowed = message->command == COMMAND_EXIT
                          ? from_library && peer->pid == session->recorder.root_pid
                          : peer->uid == session->uid || peer->uid == 0;
    if (!is_allowed) {
        *reason = "only the recording's own user or root may steer it";
        return EPERM;
    }
    *request = (struct control_request){message->command, from_library, peer->pid, message->subject,
                                        message->path[0] ? message->path : NULL};
    return 0;
}

bool requests_next(struct listener *listener, const struct session *session,
                   struct request_message *message, struct control_request *request)
{
    struct packet packet = {message, sizeof *message};
    for (int connection; (connection = listener_next(listener, &packet)) >= 0;) {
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
