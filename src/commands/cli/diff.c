#include <math.h>
#include <string.h>

#include "commands/cli/reading.h"
#include "common/base/error.h"
#include "read/formats/destination.h"
#include "read/render/report.h"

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

/* Among the operands, where --against stood. */
static char divider[] = "against";

/* GLib would not tell which operands came before the option. */
static void mark_division(int *argc, char ***argv)
{
    static GPtrArray *words;
    words = g_ptr_array_new();
    bool has_options = true;
    for (char **word = *argv; *word; word++) {
        has_options &= !g_str_equal(*word, "--");
        bool has_value = has_options && g_str_has_prefix(*word, "--against=");
        g_ptr_array_add(
            words, has_value || (has_options && g_str_equal(*word, "--against")) ? divider : *word);
        if (has_value)
            g_ptr_array_add(words, strchr(*word, '=') + 1);
    }
    *argc = words->len;
    g_ptr_array_add(words, NULL);
    *argv = (char **)words->pdata;
}

/* The index at which the second side starts, or 0 after a line on what is wrong. */
static int find_division(int argc, char **argv)
{
    int division = 1;
    while (division < argc && argv[division] != divider)
        division++;
    if (division == argc && argc == 3)
        return 2;
    if (division == argc)
        say("'diff' takes two profiles, not %d; repeated runs go before and after --against",
            argc - 1);
    else if (division == 1 || argv[argc - 1] == divider)
        say("--against needs profiles on both of its sides (see 'setae diff --help')");
    else
        return division;
    return 0;
}

static bool parse_metrics(const char *list, unsigned *figures)
{
    g_auto(GStrv) names = g_strsplit(list ? list : "wall,cpu", ",", -1);
    *figures = 0;
    for (char **name = names; *name; name++) {
        int figure = !g_ascii_strcasecmp(g_strstrip(*name), "wall") ? FIGURE_UNSTARVED
                     : !g_ascii_strcasecmp(*name, "cpu")            ? FIGURE_CPU
                     : !g_ascii_strcasecmp(*name, "memory")         ? FIGURE_MEMORY
                                                                    : FIGURE_COUNT;
        *figures |= 1U << figure;
    }
    if (*figures && !(*figures & 1U << FIGURE_COUNT))
        return true;
    say("--metric takes a list of wall, cpu and memory, not '%s'", list);
    return false;
}

/* How a run ended is judged on all of it, whatever the filters keep. */
static bool add_run(struct diff *diff, enum side side, const char *path,
                    const struct selection *selection, GError **error)
{
    bool is_whole = selection_is_everything(selection);
    struct selection everything = selection_of_everything();
    g_autoptr(Profile) whole =
        open_profile(path, &everything, is_whole ? LOAD_POOLED : LOAD_EVERYTHING, NULL, error);
    if (!whole)
        return false;
    g_autoptr(Profile) part = is_whole ? NULL : profile_select(whole, selection, error);
    if (!is_whole && !part) {
        g_prefix_error(error, "cannot filter '%s': ", path);
        return false;
    }
    diff_add_run(diff, side, path, whole, part ? part : whole,
                 selection->markers || selection->is_path);
    return true;
}

static int judge(const struct diff *diff, unsigned figures, double share)
{
    int status = diff->breakage ? EXIT_REGRESSION : EXIT_SUCCESS;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        const struct comparison *comparison = &diff->figures[figure];
        if (!(figures & 1U << figure))
            continue;
        if (isnan(comparison->values[BEFORE] + comparison->values[AFTER])) {
            say("--metric memory: not every profile has a peak of resident memory");
            return EXIT_TROUBLE;
        }
        g_autofree char *regression = diff_regression(diff, figure, share);
        if (regression) {
            say("%s", regression);
            status = EXIT_REGRESSION;
        } else if (comparison->noise > comparison->values[BEFORE] * share) {
            say("the runs vary by more than %g%%, so a growth of that size could pass: add runs",
                100 * share);
        }
    }
    return status;
}

int command_diff(int argc, char **argv)
{
    static const struct command_help help = {
        "BEFORE... [--against] AFTER...",
        "Says what got slower or faster between two runs, or two sets of runs.",
        "With --fail-above, the exit code is 1 if that is exceeded, or if a run crashed or ended\n"
        "in another way than the rest. It is 2 for any error.\n\n"
        "Examples:\n"
        "  setae diff profile.json.gz.old profile.json.gz\n"
        "  setae diff main.*.json.gz --against branch.*.json.gz --fail-above 10\n",
    };
    gboolean is_json = false, is_divided = false;
    g_autofree char *rows = NULL, *threshold = NULL, *metrics = NULL;
    const GOptionEntry entries[] = {
        {"against", 0, 0, G_OPTION_ARG_NONE, &is_divided,
         "Divides repeated runs: before, and after"},
        {"fail-above", 0, 0, G_OPTION_ARG_FILENAME, &threshold,
         "Fail if a metric grew by more than this", "PERCENT"},
        {"metric", 0, 0, G_OPTION_ARG_FILENAME, &metrics,
         "What that tests: wall, cpu or memory (wall,cpu)", "LIST"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &is_json, "Print JSON instead of text"},
        LIMIT_OPTION(&rows),
        {NULL},
    };
    g_auto(Selection) selection = {0};
    double share = 0;
    size_t limit;
    unsigned figures;
    mark_division(&argc, &argv);
    if (!parse_reading_options(&help, entries, &selection, &argc, &argv) ||
        !parse_limit(rows, &limit) || !parse_metrics(metrics, &figures) ||
        (threshold && !parse_percent("--fail-above", threshold, &share)))
        return EXIT_USAGE;
    int division = find_division(argc, argv);
    if (!division)
        return EXIT_USAGE;

    GError *error = NULL;
    g_auto(Diff) diff = diff_create();
    for (int i = 1; i < argc; i++) {
        if (argv[i] != divider &&
            !add_run(&diff, i < division ? BEFORE : AFTER, argv[i], &selection, &error))
            return exit_in_trouble(error);
    }
    diff_finish(&diff);
    if (!is_json)
        diff_print(&diff, limit, stdout);
    else if (!destination_write("-", false, write_json, &diff, &error))
        return exit_in_trouble(error);
    if (finish_standard_output() != EXIT_SUCCESS)
        return EXIT_TROUBLE;

    for (size_t i = 0; i < diff.warnings->len; i++)
        say("%s", (char *)diff.warnings->pdata[i]);
    if (diff.breakage)
        say("%s", diff.breakage);
    return threshold ? judge(&diff, figures, share) : EXIT_SUCCESS;
}
