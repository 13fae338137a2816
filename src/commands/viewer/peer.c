#include "commands/viewer/peer.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static enum peer search_table(const char *path, unsigned their_port, unsigned our_port)
{
    g_autofree char *table = NULL;
    g_file_get_contents(path, &table, NULL, NULL);
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        unsigned local, remote, state, user;
        if (sscanf(line, "%*s %*[0-9A-F]:%x %*[0-9A-F]:%x %x %*s %*s %*s %u", &local, &remote,
                   &state, &user) != 4 ||
            local != their_port || remote != our_port || state != 1 /* established */)
            continue;
        const char *caller = geteuid() == 0 ? g_getenv("SUDO_UID") : NULL;
        return user == geteuid() || user == 0 || (caller && user == strtoul(caller, NULL, 10))
                   ? PEER_OWNER
                   : PEER_STRANGER;
    }
    return PEER_UNKNOWN;
}

enum peer peer_on_port(uint16_t their_port, uint16_t our_port)
{
    return search_table("/proc/net/tcp", their_port, our_port)
               ?: search_table("/proc/net/tcp6", their_port, our_port);
}
