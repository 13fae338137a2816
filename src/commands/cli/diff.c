#include <math.h>
#include <string.h>

#include "commands/cli/reading.h"
#include "common/base/error.h"
#include "common/base/units.h"
#include "read/render/report.h"

/* As with diff(1), so that a script can tell a regression from a broken run, which is refused. */
#define EXIT_REGRESSION 1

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

/* The index at which the second side starts. */
static int find_division(int argc, char **argv)
{
    int division = 1;
    while (division < argc && argv[division] != divider)
        division++;
    if (division == argc && argc == 3)
        return 2;
    if (division == argc)
        refuse("'diff' takes two profiles, not %d; repeated runs go before and after --against",
               argc - 1);
    if (division == 1 || argv[argc - 1] == divider)
        refuse("--against needs profiles on both of its sides (see 'setae diff --help')");
    return division;
}

static unsigned parse_metrics(const char *list)
{
    static const enum figure choices[] = {FIGURE_UNSTARVED, FIGURE_CPU, FIGURE_MEMORY};
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    unsigned figures = 0;
    for (char **name = names; *name || !figures; name++) {
        int choice = CHOICE_OF(*name ?: "", "wall", "cpu", "memory");
        if (choice < 0)
            refuse("--metric takes a list of wall, cpu and memory, not '%s'", list);
        figures |= 1U << choices[choice];
    }
    return figures;
}

/* How a run ended is judged on all of it, whatever the filters keep. */
static void add_run(struct diff *diff, enum side side, const char *path,
                    const struct selection *selection)
{
    bool is_whole = selection_is_everything(selection);
    struct selection everything = selection_of_everything();
    g_autoptr(Profile) whole = OR_REFUSE(
        open_profile(path, &everything, is_whole ? LOAD_POOLED : LOAD_EVERYTHING, NULL, &error));
    g_autofree char *blame = g_strdup_printf("cannot filter '%s': ", path);
    g_autoptr(Profile) part =
        is_whole ? NULL : OR_BLAME(blame, profile_select(whole, selection, &error));
    diff_add_run(diff, side, path, whole, part ?: whole, selection->markers || selection->is_path);
}

static int judge(const struct diff *diff, unsigned figures, double share)
{
    int status = diff->breakage ? EXIT_REGRESSION : EXIT_SUCCESS;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        const struct comparison *comparison = &diff->figures[figure];
        if (!(figures & 1U << figure))
            continue;
        if (isnan(comparison->values[BEFORE] + comparison->values[AFTER]))
            refuse("--metric memory: not every profile has a peak of resident memory");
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
    mark_division(&argc, &argv);
    g_auto(Selection) selection = parse_reading_options(&help, entries, &argc, &argv);
    size_t limit = parse_limit(rows);
    unsigned figures = parse_metrics(metrics ?: "wall,cpu");
    double share = threshold ? parse_percent("--fail-above", threshold) : 0;
    int division = find_division(argc, argv);

    g_auto(Diff) diff = diff_create();
    for (int i = 1; i < argc; i++) {
        if (argv[i] != divider)
            add_run(&diff, i < division ? BEFORE : AFTER, argv[i], &selection);
    }
    diff_finish(&diff);
    struct output *output = is_json ? open_standard_output() : NULL;
    if (is_json)
        diff_write_json(&diff, output);
    else
        diff_print(&diff, limit, stdout);
    finish_standard_output(output);

    FOR_EACH_POINTER(const char, warning, diff.warnings)
        say("%s", warning);
    if (diff.breakage)
        say("%s", diff.breakage);
    return threshold ? judge(&diff, figures, share) : EXIT_SUCCESS;
}
