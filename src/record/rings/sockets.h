/* The recorder's two sockets: one that processes join by, and one for requests. */
#pragma once

#include "common/wire/messages.h"
#include "common/wire/session.h"
#include "record/rings/member.h"
#include "record/rings/source.h"

struct listener {
    int socket;
    GArray *callers; /* connections that have said nothing yet, oldest first */
    int watcher;     /* an epoll descriptor that is readable when one speaks, or -1 */
};

bool listener_init(struct listener *listener, const struct recorder_name *name,
                   enum socket_role role, GError **error);
/* Also for one whose init failed. */
void listener_deinit(struct listener *listener);

/* The next process that has joined, or NULL. */
struct member *listener_next_member(struct listener *listener, const struct session *session,
                                    uint64_t *join_ticks);

/* The next request that may be obeyed; it answers the others itself. The path lies in *message. */
bool listener_next_request(struct listener *listener, const struct session *session,
                           struct request_message *message, struct control_request *request);

/* Returns 0 and fills in all but the connection, or an errno value with *reason set. */
int request_check(const struct request_message *message, size_t size, const struct ucred *peer,
                  const struct session *session, struct control_request *request,
                  const char **reason);

void reply_send(int connection, int code, const char *text);
