/* `setae view`, which execs this program with its own arguments. */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "commands/cli/reading.h"
#include "commands/viewer/server.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "read/formats/json_document.h"
#include "read/profile/scripts.h"
#include "read/save/save.h"

#define HOSTED_VIEWER "https://profiler.firefox.com"

struct view_options {
    gboolean stays_closed, embeds_source;
    int port;
    char *viewer;
};

/* A descriptor of the file's own bytes, or -1. Standard input is kept, to be read a second time. */
static int open_original(const char *path)
{
    if (!g_str_equal(path, "-"))
        return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    int copy = memfd_create(SERVED_NAME, MFD_CLOEXEC);
    char block[1 << 16];
    ssize_t size = -1;
    for (uint64_t total = 0; copy >= 0 && total <= JSON_SIZE_LIMIT; total += size) {
        size = read(STDIN_FILENO, block, sizeof block);
        if (size <= 0 || write(copy, block, size) != size)
            break;
    }
    lseek(copy, 0, SEEK_SET);
    dup2(copy, STDIN_FILENO);
    return size == 0 ? copy : -1;
}

static int write_to_memory(const struct profile *profile, bool embeds_source)
{
    int descriptor = memfd_create(SERVED_NAME, MFD_CLOEXEC);
    /* The viewer asks a server only for the source of native code. */
    struct save_options options = {FORMAT_FIREFOX, embeds_source,
                                   .embed_scripts = profile->meta.has_states};
    int code = descriptor < 0 ? errno : profile_save_to_descriptor(profile, descriptor, &options);
    if (code)
        refuse("cannot hold the profile in memory: %s", g_strerror(code));
    return descriptor;
}

/* SSH_CONNECTION is "CLIENT_ADDRESS CLIENT_PORT SERVER_ADDRESS SERVER_PORT". */
static void print_tunnel(const char *connection, unsigned port)
{
    g_autofree char *safe = text_for_terminal(connection);
    g_auto(GStrv) words = g_strsplit(safe, " ", -1);
    bool is_whole = g_strv_length(words) == 4;
    bool has_own_port = is_whole && !g_str_equal(words[3], "22");
    printf("This is a remote session. First run this on the machine with the browser:\n"
           "  ssh -N -L %u:127.0.0.1:%u %s%s%s%s@%s\n",
           port, port, has_own_port ? "-p " : "", has_own_port ? words[3] : "",
           has_own_port ? " " : "", g_get_user_name(), is_whole ? words[2] : g_get_host_name());
}

static void unblock_signals(G_GNUC_UNUSED void *context)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* The Ctrl-C that ends the server must not end the browser. */
    setsid();
}

static void open_browser(const char *url)
{
    const char *browser = g_getenv("BROWSER");
    if (!(browser && *browser) && !g_getenv("DISPLAY") && !g_getenv("WAYLAND_DISPLAY"))
        return;
    g_autofree char *quoted = g_shell_quote(url);
    g_autofree char *line =
        g_strjoin(" ", browser && *browser ? browser : "xdg-open", quoted, NULL);
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, &error) ||
        !g_spawn_async(NULL, words, NULL,
                       G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                           G_SPAWN_STDERR_TO_DEV_NULL,
                       unblock_signals, NULL, NULL, &error))
        say("cannot open a browser: %s", error->message);
}

static void announce(const struct server *server, bool has_page, const struct view_options *options)
{
    g_autofree char *base = server_base_url(server);
    g_autofree char *url = server_viewer_url(server), *launch = server_launch_url(server);
    const char *connection = g_getenv("SSH_CONNECTION");
    bool is_remote = connection && *connection;
    printf("Serving %s/" SERVED_NAME "\n", base);
    if (is_remote)
        print_tunnel(connection, server_port(server));
    printf("Open this address; the profile stays in your browser:\n  %s\n"
           "If the browser asks, allow it to reach the local network or apps on this device.\n",
           url);
    if (has_page)
        printf("If the viewer cannot be reached, this page needs no network:\n  %s/" PAGE_NAME "\n",
               base);
    printf("Ctrl-C stops.\n");
    fflush(stdout);
    if (!options->stays_closed && (!is_remote || g_getenv("BROWSER")))
        open_browser(launch);
}

static int serve(const char *path, const struct selection *selection,
                 const struct view_options *options)
{
    refusal_status = EXIT_FAILURE;
    g_autoptr(GError) failure = NULL;
    bool is_unchanged;
    int content = open_original(path);
    g_autoptr(Profile) profile =
        open_profile(path, selection, LOAD_EVERYTHING, &is_unchanged, &failure);
    if (!profile && (content < 0 || !selection_is_everything(selection) || options->embeds_source))
        refuse("%s", failure->message);
    if (!profile) {
        say("%s", failure->message);
        say("passing it to the viewer as it is");
    } else if (content < 0 || !is_unchanged || options->embeds_source ||
               profile_may_have_scripts(profile)) {
        if (content >= 0)
            close(content);
        content = write_to_memory(profile, options->embeds_source);
    }

    /* Before the server's thread starts, so that it inherits the mask. */
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    struct server *server = OR_REFUSE(
        server_start(profile, content, options->port, options->viewer ?: HOSTED_VIEWER, &error));
    announce(server, profile != NULL, options);
    sigwait(&endings, &(int){0});
    server_stop(server);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static const struct command_help help = {
        "[FILE]",
        "Serves a profile and its source files on loopback, and opens the Firefox Profiler on it.",
        "Examples:\n"
        "  setae view\n"
        "  setae view big.json.gz --process server --from 60s --to 70s\n"
        "  setae view --no-open --port 8123\n",
    };
    setlocale(LC_CTYPE, "");
    static struct view_options options;
    const GOptionEntry entries[] = {
        {"no-open", 0, 0, G_OPTION_ARG_NONE, &options.stays_closed, "Only print the address"},
        {"port", 0, 0, G_OPTION_ARG_INT, &options.port, "Listen on this port (any free one)", "N"},
        {"viewer", 0, 0, G_OPTION_ARG_FILENAME, &options.viewer,
         "Your own copy of the Firefox Profiler", "URL"},
        {"embed-source", 0, 0, G_OPTION_ARG_NONE, &options.embeds_source,
         "Put the source files in the profile that is served"},
        {NULL},
    };
    g_auto(Selection) selection = parse_reading_options(&help, entries, &argc, &argv);
    if (options.port < 0 || options.port > UINT16_MAX)
        refuse("--port must be from 0 to %d, not %d", UINT16_MAX, options.port);
    return serve(single_operand(argc, argv), &selection, &options);
}
