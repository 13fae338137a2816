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

typedef bool setting_parser(const char *text, struct recorder_options *options, GError **error);

static bool take_output(const char *text, struct recorder_options *options, GError **error)
{
    (void)error;
    options->output = text;
    return true;
}

static bool take_interval(const char *text, struct recorder_options *options, GError **error)
{
    return parse_time(text, MILLISECOND, &options->interval, error);
}

static bool take_buffer(const char *text, struct recorder_options *options, GError **error)
{
    return parse_size(text, &options->buffer_size, error);
}

static bool take_duration(const char *text, struct recorder_options *options, GError **error)
{
    return parse_time(text, SECOND, &options->last, error);
}

static bool take_threads(const char *text, struct recorder_options *options, GError **error)
{
    (void)error;
    options->threads = text;
    return true;
}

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

static bool take_engine(const char *text, struct recorder_options *options, GError **error)
{
    return engine_parse(text, &options->engine, error);
}

static bool take_format(const char *text, struct recorder_options *options, GError **error)
{
    return profile_format_parse(text, &options->format, error);
}

static const struct setting {
    const char *variable;
    setting_parser *take;
} settings[] = {
    {"SETAE_SHUTDOWN", take_output}, {"SETAE_INTERVAL", take_interval},
    {"SETAE_BUFFER", take_buffer},   {"SETAE_DURATION", take_duration},
    {"SETAE_THREADS", take_threads}, {"SETAE_FEATURES", take_features},
    {"SETAE_ENGINE", take_engine},   {"SETAE_FORMAT", take_format},
};

static void tell_library(int code, const char *message)
{
    g_autofree char *line = text_for_terminal(message);
    reply_send(KEEPER_SOCKET, code, line);
}

/* A bad value from the program's code is its error. A bad variable is only passed over. */
static bool take_setting(const struct setting *setting, char **from_code,
                         struct recorder_options *options)
{
    const char *given = g_environ_getenv(from_code, setting->variable);
    const char *text = given ? given : g_getenv(setting->variable);
    if (!text || !*text)
        return true;
    struct recorder_options changed = *options;
    g_autoptr(GError) error = NULL;
    if (setting->take(text, &changed, &error) && recorder_options_check(&changed, &error)) {
        *options = changed;
        return true;
    }
    g_autofree char *message = g_strdup_printf("%s: %s%s", setting->variable, error->message,
                                               given ? "" : "; ignoring it");
    tell_library(given ? EINVAL : REPLY_WARNING, message);
    return !given;
}

int command_serve_library(int argc, char **argv)
{
    struct stat socket;
    uint64_t pid;
    if (argc < 2 || !g_ascii_string_to_unsigned(argv[1], 10, 1, INT32_MAX, &pid, NULL) ||
        fstat(KEEPER_SOCKET, &socket) < 0 || !S_ISSOCK(socket.st_mode)) {
        say("'%s' is started by the library, and not by hand", argv[0]);
        return EXIT_USAGE;
    }
    fcntl(KEEPER_SOCKET, F_SETFD, FD_CLOEXEC);

    struct recorder_options options = recorder_default_options();
    options.pids = (int32_t[]){(int32_t)pid, 0};
    options.library_socket = KEEPER_SOCKET;
    options.output = NULL;
    options.quiet = true;
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        if (!take_setting(&settings[i], argv + 2, &options))
            return EXIT_USAGE;
    }
    return recorder_run(&options) != 0;
}
