/*
 * Serves one profile and its source files to the Firefox Profiler, on loopback. Every path starts
 * with a random token: other users of the machine, and any web page, can reach the port too.
 */
#pragma once

#include "read/profile/profile.h"

#define SERVED_NAME "profile.json"

/* `content` is a descriptor of the file to serve, and stays the caller's. Port 0 is any free one.
 */
struct server *server_start(const struct profile *profile, int content, uint16_t port,
                            GError **error);
void server_stop(struct server *server);

uint16_t server_port(const struct server *server);
/* "http://127.0.0.1:PORT/TOKEN". Newly allocated. */
char *server_base_url(const struct server *server);
