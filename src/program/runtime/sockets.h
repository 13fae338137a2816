/* The process's end of the recorder's sockets. No descriptor outlives a call. */
#pragma once

#include "common/wire/messages.h"
#include "program/runtime/safe/link.h"

/* Hands a new arena to the recorder of membership.session. Never waits. 0 or -errno. */
int sockets_join(enum wire_state state, bool is_forked);

/* Tells the recorder of a new image that could not join, if it can be reached. Never waits. */
void sockets_tell_absence(const char *path, char *const *arguments);

/* Waits for the recorder's answer, and returns it as 0 or -errno. -ESRCH if it has gone. */
int sockets_request(enum wire_command command, const char *path, struct reply_message *reply);

/* Waits for one message. False if the other end has gone. */
bool sockets_receive(int connection, struct reply_message *reply);

/* Writes "setae: MESSAGE" and a newline to stderr. */
void complain(const char *message);
