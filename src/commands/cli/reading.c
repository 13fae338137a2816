#include "commands/cli/reading.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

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

static bool parse_states(char **lists, unsigned *states, GError **error)
{
    g_auto(GStrv) names = split_lists(lists, false);
    *states = names ? 0 : ALL_STATES;
    for (char **name = names; name && *name; name++) {
        unsigned bits =
            g_ascii_strcasecmp(*name, "waiting") ? 0 : ALL_STATES & ~(1U << STATE_RUNNING);
        for (int state = 0; state < STATE_COUNT; state++)
            bits |= (g_ascii_strcasecmp(*name, thread_state_name(state)) == 0) << state;
        if (!bits)
            return fail(error,
                        "'%s' is not a state (try running, blocked, starved, throttled, stopped, "
                        "unknown, or waiting for all but running)",
                        *name);
        *states |= bits;
    }
    return *states || fail(error, "--state names no state");
}

static bool parse_frames(const char *text, enum frame_kinds *kinds, GError **error)
{
    static const char *const names[] = {
        [FRAMES_ALL] = "all", [FRAMES_SCRIPT] = "script", [FRAMES_NATIVE] = "native"};
    g_autofree char *word = g_strstrip(g_strdup(text ? text : "all"));
    for (*kinds = 0; *kinds < G_N_ELEMENTS(names); ++*kinds) {
        if (g_ascii_strcasecmp(word, names[*kinds]) == 0)
            return true;
    }
    return fail(error, "--frames: '%s' is no kind of frame (choose all, script or native)", text);
}

static bool parse_moment(const char *option, const char *text, double *milliseconds, GError **error)
{
    uint64_t nanoseconds;
    if (!text)
        return true;
    if (!parse_time(text, SECOND, &nanoseconds, error)) {
        g_prefix_error(error, "%s: ", option);
        return false;
    }
    *milliseconds = (double)nanoseconds / MILLISECOND;
    return true;
}

static bool parse_window(const char *from, const char *to, struct profile_range *window,
                         GError **error)
{
    return parse_moment("--from", from, &window->start, error) &&
           parse_moment("--to", to, &window->end, error) &&
           (window->end > fmax(window->start, 0) || fail(error, "--to must be later than --from"));
}

static bool parse_goals(const char *path_of, const char *slowest, struct selection *selection,
                        GError **error)
{
    guint64 id = 0, count = 0;
    if (path_of && !g_ascii_string_to_unsigned(path_of, 10, 1, INT32_MAX, &id, NULL))
        return fail(error, "--path-of: '%s' is not a pid or tid", path_of);
    if (slowest && !g_ascii_string_to_unsigned(slowest, 10, 1, INT32_MAX, &count, NULL))
        return fail(error, "--slowest: '%s' is not a number of markers (try 5)", slowest);
    selection->path_of = id;
    selection->slowest = count;
    return !slowest || selection->markers ||
           fail(error, "--slowest needs the markers' name, as in --during request --slowest 5");
}

bool parse_reading_options(const struct command_help *help, const GOptionEntry *entries,
                           struct selection *selection, int *argc, char ***argv)
{
    g_auto(GStrv) processes = NULL;
    g_auto(GStrv) threads = NULL;
    g_auto(GStrv) states = NULL;
    g_autofree char *from = NULL, *to = NULL, *path_of = NULL, *slowest = NULL;
    gboolean is_path = false;
    g_autofree char *frames = NULL;
    /* As file names, the values stay the bytes that were typed, whatever the locale. */
    const GOptionEntry filters[] = {
        {"process", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &processes,
         "Only these processes: pids or names, with * and ?", "LIST"},
        {"command", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &selection->commands,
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
        {"during", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &selection->markers,
         "Only each thread's time inside its markers of this name", "NAME"},
        {"slowest", 0, 0, G_OPTION_ARG_FILENAME, &slowest, "Only the longest N of those markers",
         "N"},
    };
    g_autoptr(GArray) all = g_array_new(true, true, sizeof(GOptionEntry));
    for (; entries->long_name; entries++)
        g_array_append_vals(all, entries, 1);
    g_array_append_vals(all, filters, G_N_ELEMENTS(filters));

    *selection = selection_of_everything();
    if (!parse_options(help, (void *)all->data, false, argc, argv))
        return false;
    selection->processes = split_lists(processes, true);
    selection->threads = split_lists(threads, true);
    selection->is_path = is_path || path_of;
    g_autoptr(GError) error = NULL;
    if (parse_states(states, &selection->states, &error) &&
        parse_goals(path_of, slowest, selection, &error) &&
        parse_frames(frames, &selection->frames, &error) &&
        parse_window(from, to, &selection->window, &error))
        return true;
    say("%s", error->message);
    return false;
}

const char *single_operand(int argc, char **argv)
{
    if (argc > 2) {
        say("'%s' takes one file, not %d ('setae merge' joins several)", argv[0], argc - 1);
        return NULL;
    }
    if (argc == 2)
        return argv[1];
    if (!g_file_test(DEFAULT_PROFILE, G_FILE_TEST_EXISTS) &&
        g_file_test(DEFAULT_PROFILE ".journal", G_FILE_TEST_EXISTS)) {
        say("there is no " DEFAULT_PROFILE " yet: reading its journal");
        return DEFAULT_PROFILE ".journal";
    }
    return DEFAULT_PROFILE;
}

bool parse_percent(const char *option, const char *text, double *share)
{
    g_autofree char *plain = g_strdelimit(g_strstrip(g_strdup(text)), ",", '.');
    char *end;
    *share = g_ascii_strtod(plain, &end) / 100;
    /* "1,000" may be one or a thousand. */
    const char *comma = strchr(text, ',');
    bool is_ambiguous = comma && strspn(comma + 1, G_CSET_DIGITS) == 3;
    if (end != plain && !is_ambiguous && *share >= 0 && isfinite(*share) &&
        (!*g_strstrip(end) || g_str_equal(end, "%")))
        return true;
    say("%s: '%s' is not a percentage (try 5 or 2.5%%)", option, text);
    return false;
}

bool parse_limit(const char *text, size_t *limit)
{
    guint64 rows = DEFAULT_ROWS;
    if (text && !g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &rows, NULL)) {
        say("--limit: '%s' is not a number of rows (try 30, or 0 for all)", text);
        return false;
    }
    *limit = rows ? rows : SIZE_MAX;
    return true;
}

int exit_with(GError *error)
{
    say("%s", error->message);
    g_error_free(error);
    return EXIT_FAILURE;
}

int finish_standard_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    say("cannot write to standard output: %s", g_strerror(errno));
    return EXIT_FAILURE;
}
