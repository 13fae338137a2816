/* The server is a program of its own, so that `record` does not have to load an HTTP library. */
#include <errno.h>
#include <unistd.h>

#include "commands/cli/commands.h"
#include "common/base/error.h"

int command_view(G_GNUC_UNUSED int argc, char **argv)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "");
    g_autofree char *server = g_canonicalize_filename(SETAE_VIEWER_FROM_BINDIR, folder);
    execv(server, argv);
    say("cannot run '%s': %s", server, g_strerror(errno));
    return EXIT_FAILURE;
}
