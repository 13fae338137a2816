/* Steering a live recording: the requests of `setae ctl` and of the library, and their answers. */
#pragma once

#include "common/wire/messages.h"
#include "record/control/listener.h"

/* One whose right to ask has been checked. */
struct control_request {
    enum wire_command command;
    bool from_library;
    int32_t pid;      /* who asks */
    int32_t subject;  /* for COMMAND_FIND */
    const char *path; /* for COMMAND_SAVE: absolute, or NULL for the recording's own output */
    int connection;   /* to pass to control_reply(), now or later */
};

/* The next request that may be obeyed; it answers the others itself. The path lies in *message. */
bool requests_next(struct listener *listener, const struct session *session,
                   struct request_message *message, struct control_request *request);

/* Returns 0 and fills in all but the connection, or an errno value with *reason set. */
int request_check(const struct request_message *message, size_t size, const struct ucred *peer,
                  const struct session *session, struct control_request *request,
                  const char **reason);

/* Both answer with 0 or an errno value, and text for the user. The second closes the connection. */
void reply_send(int connection, int code, const char *text);
void control_reply(int connection, int code, const char *text);
