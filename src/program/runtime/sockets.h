/* The process's end of the recorder's sockets: for a new image, and the library's control calls. */
#pragma once

#include "common/wire/messages.h"
#include "program/runtime/safe/facts.h"

/* The caller's connection, or -errno. It never waits. */
int sockets_connect_to_join(bool *is_nested);

/* Hands over the arena that the process has just made and joined. 0 or -errno. */
int sockets_send_arena(int connection, int file);

/* Tells the recorder of a new image that could not join, if it can be reached. Never waits. */
void sockets_tell_absence(const struct image_facts *image);

/* Waits for the recorder's answer, and returns it as 0 or -errno. -ESRCH if it has gone. */
int sockets_request(enum wire_command command, const char *path, struct reply_message *reply);

/* Waits for one message. False if the other end has gone. */
bool sockets_receive(int connection, struct reply_message *reply);

/* Writes "setae: MESSAGE" and a newline to stderr. */
void complain(const char *message);
