/* One of the recorder's sockets: the one that processes join by, or the one for requests. */
#pragma once

#include <glib.h>

#include "common/wire/session.h"

struct listener {
    int socket;
    char *path;      /* NULL if its name is abstract */
    GArray *callers; /* connections that have said nothing yet, oldest first */
    int watcher;     /* an epoll descriptor that is readable when one speaks, or -1 */
};

bool listener_init(struct listener *listener, const struct recorder_name *name,
                   enum socket_role role, GError **error);
/* Also for one whose init failed, or that is all zero. */
void listener_deinit(struct listener *listener);

struct packet {
    void *bytes;
    size_t capacity, size;
    int file; /* the descriptor that came with it, or -1 */
    struct ucred peer;
};

/* The connection of the next caller that has spoken or hung up, or -1. */
int listener_next(struct listener *listener, struct packet *packet);

static inline bool session_has_secret(const struct session *session, const uint64_t secret[2])
{
    return ((secret[0] ^ session->secret[0]) | (secret[1] ^ session->secret[1])) == 0;
}
