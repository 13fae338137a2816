#include "read/analysis/diff.h"
#include "commands/cli/reading.h"
#include "common/base/error.h"
#include "read/formats/destination.h"

/* As with diff(1), so that a script can tell a regression from a broken run. */
#define EXIT_REGRESSION 1
#define EXIT_TROUBLE 2

static void write_json(void *diff, struct output *output)
{
    diff_write_json(diff, output);
}

static int exit_in_trouble(GError *error)
{
    exit_with(error);
    return EXIT_TROUBLE;
}

int command_diff(int argc, char **argv)
{
    static const struct command_help help = {
        "BEFORE AFTER",
        "Says what got slower or faster between two runs, in CPU and in waiting.",
        "The exit code is 1 if --fail-above is exceeded, and 2 for any error.\n\n"
        "Examples:\n"
        "  setae diff profile.json.gz.old profile.json.gz\n"
        "  setae diff main.json.gz branch.json.gz --fail-above 10\n",
    };
    gboolean is_json = false;
    g_autofree char *rows = NULL, *threshold = NULL;
    const GOptionEntry entries[] = {
        {"fail-above", 0, 0, G_OPTION_ARG_FILENAME, &threshold,
         "Fail if wall or CPU time grew by more than this", "PERCENT"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &is_json, "Print JSON instead of text"},
        LIMIT_OPTION(&rows),
        {NULL},
    };
    g_auto(Selection) selection = {0};
    double share = 0;
    size_t limit;
    if (!parse_reading_options(&help, entries, &selection, &argc, &argv) ||
        !parse_limit(rows, &limit) ||
        (threshold && !parse_percent("--fail-above", threshold, &share)))
        return EXIT_USAGE;
    if (argc != 3) {
        say("'diff' takes two profiles, not %d (see 'setae diff --help')", argc - 1);
        return EXIT_USAGE;
    }

    GError *error = NULL;
    g_autoptr(Profile) before = open_profile(argv[1], &selection, LOAD_POOLED, NULL, &error);
    g_autoptr(Profile) after =
        before ? open_profile(argv[2], &selection, LOAD_POOLED, NULL, &error) : NULL;
    if (!after)
        return exit_in_trouble(error);
    g_auto(Diff) diff = diff_create(before, after);
    if (!is_json)
        diff_print(&diff, limit, stdout);
    else if (!destination_write("-", false, write_json, &diff, &error))
        return exit_in_trouble(error);
    if (finish_standard_output() != EXIT_SUCCESS)
        return EXIT_TROUBLE;

    g_autofree char *regression = threshold ? diff_regression(&diff, share) : NULL;
    if (regression)
        say("%s", regression);
    return regression ? EXIT_REGRESSION : EXIT_SUCCESS;
}
