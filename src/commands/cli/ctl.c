#include <stdio.h>

#include "commands/cli/commands.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "record/control/client.h"

static const struct command_help help = {
    "PID start|stop|pause|resume|status|save [FILE]",
    "Steer a live recording. PID is the recorder or any process in it. 'stop' drops the history;\n"
    "'save' writes it and goes on recording.",
    "Examples:\n"
    "  setae ctl 1234 status\n"
    "  setae ctl 1234 save incident.json.gz\n",
};

static enum wire_command read_action(int argc, char **argv)
{
    int command = CHOICE_OF(
        argv[2], [COMMAND_START] = "start", [COMMAND_STOP] = "stop", [COMMAND_PAUSE] = "pause",
        [COMMAND_RESUME] = "resume", [COMMAND_STATUS] = "status", [COMMAND_SAVE] = "save");
    int most = command == COMMAND_SAVE ? 4 : 3;
    if (command < 0)
        refuse("'%s' is not an action (choose start, stop, pause, resume, status or save)",
               argv[2]);
    if (argc > most)
        refuse("'%s' is one word too many", argv[most]);
    if (argc == 4 && !*argv[3])
        refuse("the file's name is empty");
    return command;
}

int command_ctl(int argc, char **argv)
{
    parse_options(&help, (const GOptionEntry[]){{NULL}}, false, &argc, &argv);
    if (argc < 3)
        refuse("give a process and an action (try 'setae ctl PID status')");
    int32_t pid = whole_number("", argv[1], 1, INT32_MAX, "a process id");
    enum wire_command command = read_action(argc, argv);
    /* The name may hold % patterns, but the directory that it is relative to does not. */
    g_autoptr(GString) directory = g_string_new(NULL);
    g_autofree char *current = g_get_current_dir();
    g_string_replace(g_string_assign(directory, current), "%", "%%", 0);
    g_autofree char *path = argc > 3 ? g_canonicalize_filename(argv[3], directory->str) : NULL;
    refusal_status = EXIT_FAILURE;
    g_autofree char *answer = OR_REFUSE(recorder_ask(pid, command, path, &error));
    g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *text = text_for_terminal(*line);
        puts(text);
    }
    return 0;
}
