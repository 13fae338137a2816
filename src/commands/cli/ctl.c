#include <stdio.h>

#include "commands/cli/commands.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "record/control/client.h"

static const struct command_help help = {
    "PID start|stop|pause|resume|status|save [FILE]",
    "Steer a live recording. PID is the recorder or any process in it. 'stop' drops the history;\n"
    "'save' writes it and goes on recording.",
    "Examples:\n"
    "  setae ctl 1234 status\n"
    "  setae ctl 1234 save incident.json.gz\n",
};

static bool read_request(int argc, char **argv, int32_t *pid, enum wire_command *command,
                         GError **error)
{
    static const char *const names[] = {
        [COMMAND_START] = "start",   [COMMAND_STOP] = "stop",     [COMMAND_PAUSE] = "pause",
        [COMMAND_RESUME] = "resume", [COMMAND_STATUS] = "status", [COMMAND_SAVE] = "save",
    };
    if (argc < 3)
        return fail(error, "give a process and an action (try 'setae ctl PID status')");
    uint64_t number;
    if (!g_ascii_string_to_unsigned(g_strstrip(argv[1]), 10, 1, INT32_MAX, &number, NULL))
        return fail(error, "'%s' is not a process id", argv[1]);
    *pid = number;
    for (*command = 0; *command < G_N_ELEMENTS(names); ++*command) {
        if (g_ascii_strcasecmp(argv[2], names[*command]) != 0)
            continue;
        int most = *command == COMMAND_SAVE ? 4 : 3;
        if (argc > most)
            return fail(error, "'%s' is one word too many", argv[most]);
        return argc < 4 || *argv[3] || fail(error, "the file's name is empty");
    }
    return fail(error, "'%s' is not an action (choose start, stop, pause, resume, status or save)",
                argv[2]);
}

int command_ctl(int argc, char **argv)
{
    if (!parse_options(&help, (const GOptionEntry[]){{NULL}}, false, &argc, &argv))
        return EXIT_USAGE;
    g_autoptr(GError) error = NULL;
    int32_t pid = 0;
    enum wire_command command = COMMAND_STATUS;
    if (!read_request(argc, argv, &pid, &command, &error)) {
        say("%s", error->message);
        return EXIT_USAGE;
    }
    /* The name may hold % patterns, but the directory that it is relative to does not. */
    g_autoptr(GString) directory = g_string_new(NULL);
    g_autofree char *current = g_get_current_dir();
    g_string_replace(g_string_assign(directory, current), "%", "%%", 0);
    g_autofree char *path = argc > 3 ? g_canonicalize_filename(argv[3], directory->str) : NULL;
    g_autofree char *answer = recorder_ask(pid, command, path, &error);
    if (!answer) {
        say("%s", error->message);
        return 1;
    }
    g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *text = text_for_terminal(*line);
        puts(text);
    }
    return 0;
}
