/* The recorder that libsetae starts. It has no terminal: whatever it has to say goes to the
 * library. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "commands/cli/commands.h"
#include "commands/recorder/recorder.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "record/control/requests.h"

static bool take_features(const char *text, struct recorder_options *options, GError **error)
{
    const struct {
        const char *name;
        gboolean *flag;
    } features[] = {
        {"paused", &options->starts_paused},      {"split", &options->split},
        {"embed-source", &options->embed_source}, {"native-only", &options->is_native_only},
        {"wait-all", &options->wait_all},         {"keep-secrets", &options->keeps_secrets},
        {"io", &options->follows_files}};
    g_auto(GStrv) words = g_strsplit_set(text, ", ", -1);
    for (char **word = words; *word; word++) {
        if (g_ascii_strcasecmp(*word, "memory") == 0) {
            options->allocation_interval = DEFAULT_ALLOCATION_INTERVAL;
            continue;
        }
        size_t i = 0;
        while (i < G_N_ELEMENTS(features) && g_ascii_strcasecmp(*word, features[i].name) != 0)
            i++;
        if (i < G_N_ELEMENTS(features))
            *features[i].flag = true;
        else if (**word)
            return fail(error,
                        "'%s' is not a feature (choose from paused, split, embed-source, wait-all, "
                        "memory, io, native-only and keep-secrets)",
                        *word);
    }
    return true;
}

static const char *const variables[] = {"SETAE_SHUTDOWN", "SETAE_INTERVAL", "SETAE_BUFFER",
                                        "SETAE_DURATION", "SETAE_THREADS",  "SETAE_FEATURES",
                                        "SETAE_ENGINE",   "SETAE_FORMAT"};

static bool take_value(const char *variable, const char *text, struct recorder_options *options,
                       GError **error)
{
    if (g_str_equal(variable, "SETAE_INTERVAL"))
        return parse_time(text, MILLISECOND, &options->interval, error);
    if (g_str_equal(variable, "SETAE_BUFFER"))
        return parse_size(text, &options->buffer_size, error);
    if (g_str_equal(variable, "SETAE_DURATION"))
        return parse_time(text, SECOND, &options->last, error);
    if (g_str_equal(variable, "SETAE_FEATURES"))
        return take_features(text, options, error);
    if (g_str_equal(variable, "SETAE_ENGINE"))
        return engine_parse(text, &options->engine, error);
    if (g_str_equal(variable, "SETAE_FORMAT"))
        return profile_format_parse(text, &options->format, error);
    *(g_str_equal(variable, "SETAE_THREADS") ? &options->threads : &options->output) = text;
    return true;
}

static void tell_library(int code, const char *message)
{
    g_autofree char *line = text_for_terminal(message);
    reply_send(KEEPER_SOCKET, code, line);
}

/* A bad value from the program's code is its error. A bad variable is only passed over. */
static bool take_setting(const char *variable, char **from_code, struct recorder_options *options)
{
    const char *given = g_environ_getenv(from_code, variable);
    const char *text = given ? given : g_getenv(variable);
    if (!text || !*text)
        return true;
    struct recorder_options changed = *options;
    g_autoptr(GError) error = NULL;
    if (take_value(variable, text, &changed, &error) && recorder_options_check(&changed, &error)) {
        *options = changed;
        return true;
    }
    g_autofree char *message =
        g_strdup_printf("%s: %s%s", variable, error->message, given ? "" : "; ignoring it");
    tell_library(given ? EINVAL : REPLY_WARNING, message);
    return !given;
}

int command_serve_library(int argc, char **argv)
{
    struct stat socket;
    uint64_t pid;
    if (argc < 2 || !g_ascii_string_to_unsigned(argv[1], 10, 1, INT32_MAX, &pid, NULL) ||
        fstat(KEEPER_SOCKET, &socket) < 0 || !S_ISSOCK(socket.st_mode))
        refuse("'%s' is started by the library, and not by hand", argv[0]);
    fcntl(KEEPER_SOCKET, F_SETFD, FD_CLOEXEC);

    struct recorder_options options = recorder_default_options();
    options.pids = (int32_t[]){(int32_t)pid, 0};
    options.library_socket = KEEPER_SOCKET;
    options.output = NULL;
    options.quiet = true;
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        if (!take_setting(variables[i], argv + 2, &options))
            return EXIT_USAGE;
    }
    return recorder_run(&options) != 0;
}
