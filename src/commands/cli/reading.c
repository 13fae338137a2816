#include "commands/cli/reading.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/units.h"
#include "read/profile/copy.h"

#define DEFAULT_PROFILE "profile.json.gz"
#define DEFAULT_ROWS 12

/* Every item of every comma-separated list. Each list is an item too: a name may hold a comma. */
static char **split_lists(char **lists, bool keeps_whole)
{
    if (!lists)
        return NULL;
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    for (; *lists; lists++) {
        g_auto(GStrv) items = g_strsplit(*lists, ",", -1);
        for (char **item = items; *item; item++) {
            if (*g_strstrip(*item))
                g_strv_builder_add(all, *item);
        }
        if (!items[0] || (keeps_whole && items[1]))
            g_strv_builder_add(all, *lists);
    }
    return g_strv_builder_end(all);
}

static unsigned parse_states(char **lists)
{
    g_auto(GStrv) names = split_lists(lists, false);
    unsigned states = names ? 0 : ALL_STATES;
    for (char **name = names; name && *name; name++) {
        unsigned bits =
            g_ascii_strcasecmp(*name, "waiting") ? 0 : ALL_STATES & ~(1U << STATE_RUNNING);
        for (int state = 0; state < STATE_COUNT; state++)
            bits |= (g_ascii_strcasecmp(*name, thread_state_name(state)) == 0) << state;
        if (!bits)
            refuse("'%s' is not a state (try running, blocked, starved, throttled, stopped, "
                   "unknown, or waiting for all but running)",
                   *name);
        states |= bits;
    }
    if (!states)
        refuse("--state names no state");
    return states;
}

static enum frame_kinds parse_frames(const char *text)
{
    int kinds = CHOICE_OF(
        text, [FRAMES_ALL] = "all", [FRAMES_SCRIPT] = "script", [FRAMES_NATIVE] = "native");
    if (kinds < 0)
        refuse("--frames: '%s' is no kind of frame (choose all, script or native)", text);
    return kinds;
}

static double parse_moment(const char *option, const char *text)
{
    uint64_t nanoseconds;
    OR_BLAME(option, parse_time(text, SECOND, &nanoseconds, &error));
    return to_milliseconds(nanoseconds);
}

struct selection parse_reading_options(const struct command_help *help, const GOptionEntry *entries,
                                       int *argc, char ***argv)
{
    struct selection selection = selection_of_everything();
    g_auto(GStrv) processes = NULL;
    g_auto(GStrv) threads = NULL;
    g_auto(GStrv) states = NULL;
    g_autofree char *from = NULL, *to = NULL, *path_of = NULL, *slowest = NULL, *frames = NULL;
    gboolean is_path = false;
    /* As file names, the values stay the bytes that were typed, whatever the locale. */
    const GOptionEntry filters[] = {
        {"process", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &processes,
         "Only these processes: pids or names, with * and ?", "LIST"},
        {"command", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &selection.commands,
         "Only processes with this command line, with * and ?", "PATTERN"},
        {"thread", 't', 0, G_OPTION_ARG_FILENAME_ARRAY, &threads,
         "Only these threads: tids or names, with * and ?", "LIST"},
        {"state", 's', 0, G_OPTION_ARG_FILENAME_ARRAY, &states,
         "Only running, blocked, starved, throttled, stopped, unknown or waiting time", "LIST"},
        {"frames", 0, 0, G_OPTION_ARG_FILENAME, &frames,
         "Keep all, script or native frames; scripts are Python, Java and JavaScript", "KIND"},
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &from, "Only from this long after the start", "TIME"},
        {"to", 0, 0, G_OPTION_ARG_FILENAME, &to, "Only up to this long after the start", "TIME"},
        {"critical-path", 0, 0, G_OPTION_ARG_NONE, &is_path,
         "Only the time that the first process's end had to wait for"},
        {"path-of", 0, 0, G_OPTION_ARG_FILENAME, &path_of,
         "Only the critical path of this pid or tid", "ID"},
        {"during", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &selection.markers,
         "Only each thread's time inside its markers of this name", "NAME"},
        {"slowest", 0, 0, G_OPTION_ARG_FILENAME, &slowest, "Only the longest N of those markers",
         "N"},
    };
    g_autoptr(GArray) all = g_array_new(true, true, sizeof(GOptionEntry));
    for (; entries->long_name; entries++)
        g_array_append_vals(all, entries, 1);
    g_array_append_vals(all, filters, G_N_ELEMENTS(filters));

    parse_options(help, (void *)all->data, false, argc, argv);
    selection.processes = split_lists(processes, true);
    selection.threads = split_lists(threads, true);
    selection.is_path = is_path || path_of;
    selection.states = parse_states(states);
    selection.path_of = whole_number("--path-of", path_of, 1, INT32_MAX, "a pid or tid");
    selection.slowest =
        whole_number("--slowest", slowest, 1, INT32_MAX, "a number of markers (try 5)");
    if (slowest && !selection.markers)
        refuse("--slowest needs the markers' name, as in --during request --slowest 5");
    selection.frames = parse_frames(frames ?: "all");
    selection.window.start = from ? parse_moment("--from: ", from) : -INFINITY;
    selection.window.end = to ? parse_moment("--to: ", to) : INFINITY;
    if (selection.window.end <= fmax(selection.window.start, 0))
        refuse("--to must be later than --from");
    return selection;
}

const char *single_operand(int argc, char **argv)
{
    if (argc > 2)
        refuse("'%s' takes one file, not %d ('setae merge' joins several)", argv[0], argc - 1);
    if (argc == 2)
        return argv[1];
    if (!g_file_test(DEFAULT_PROFILE, G_FILE_TEST_EXISTS) &&
        g_file_test(DEFAULT_PROFILE ".journal", G_FILE_TEST_EXISTS)) {
        say("there is no " DEFAULT_PROFILE " yet: reading its journal");
        return DEFAULT_PROFILE ".journal";
    }
    return DEFAULT_PROFILE;
}

double parse_percent(const char *option, const char *text)
{
    g_autofree char *plain = g_strdelimit(g_strstrip(g_strdup(text)), ",", '.');
    char *end;
    double share = g_ascii_strtod(plain, &end) / 100;
    /* "1,000" may be one or a thousand. */
    const char *comma = strchr(text, ',');
    bool is_ambiguous = comma && strspn(comma + 1, G_CSET_DIGITS) == 3;
    if (end != plain && !is_ambiguous && share >= 0 && isfinite(share) &&
        (!*g_strstrip(end) || g_str_equal(end, "%")))
        return share;
    refuse("%s: '%s' is not a percentage (try 5 or 2.5%%)", option, text);
}

size_t parse_limit(const char *text)
{
    size_t rows =
        whole_number("--limit", text, 0, G_MAXINT, "a number of rows (try 30, or 0 for all)");
    return text ? rows ?: SIZE_MAX : DEFAULT_ROWS;
}

struct output *open_standard_output(void)
{
    return output_open(dup(STDOUT_FILENO), false);
}

void finish_standard_output(struct output *output)
{
    int code = output ? output_close(output) : fflush(stdout) || ferror(stdout) ? errno ?: EIO : 0;
    if (code)
        refuse("cannot write to standard output: %s", g_strerror(code));
}
