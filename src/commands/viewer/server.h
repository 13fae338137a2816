/*
 * Serves one profile and its source files to the Firefox Profiler, on loopback. Every path starts
 * with a random token, since any web page can reach the port. Other users are turned away.
 */
#pragma once

#include "read/profile/profile.h"

#define SERVED_NAME "profile.json"
#define PAGE_NAME "page.html"

/*
 * `content` is a descriptor of the file. Both it and `profile` stay the caller's, and must outlive
 * the server. Without a profile there are no sources and no page. Port 0 is any free one.
 */
struct server *server_start(const struct profile *profile, int content, uint16_t port,
                            const char *viewer, GError **error);
void server_stop(struct server *server);

uint16_t server_port(const struct server *server);
/* These are newly allocated. "http://127.0.0.1:PORT/TOKEN", and the viewer's address for it. */
char *server_base_url(const struct server *server);
char *server_viewer_url(const struct server *server);
/* Fit for a command line, which anyone can read: it leads only the owner on, and only once. */
char *server_launch_url(const struct server *server);
