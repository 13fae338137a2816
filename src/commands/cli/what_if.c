#include <math.h>

#include "commands/cli/reading.h"
#include "read/profile/labels.h"
#include "read/profile/totals.h"
#include "read/render/report.h"

#define COMMAND_PREFIX "command:"
#define MOST_JOBS 100000
#define A_COUNT "a whole number from 1 to " G_STRINGIFY(MOST_JOBS)

/* Cuts `text` at its last equals sign, if a number follows: a name or a command may hold one too.
 */
static struct speedup parse_speedup(char *text)
{
    bool is_command = g_str_has_prefix(text, COMMAND_PREFIX) && text[strlen(COMMAND_PREFIX)] != ':';
    struct speedup speedup = {is_command, text + is_command * strlen(COMMAND_PREFIX), INFINITY};
    char *sign = strrchr(text, '='), *end = NULL;
    double times = sign ? g_ascii_strtod(sign + 1, &end) : NAN;
    if (sign && end > sign + 1 && (!*end || g_str_equal(end, "x"))) {
        if (!(times >= 1e-3))
            refuse("--faster: '%s' is not a number of times, as in parse=2", sign + 1);
        *sign = '\0';
        speedup.times = times;
    }
    if (!*speedup.pattern)
        refuse("--faster needs the name of a function, or " COMMAND_PREFIX " and a pattern");
    return speedup;
}

static void answer(const char *path, const struct supposition *supposition, bool is_json)
{
    refusal_status = EXIT_FAILURE;
    g_auto(Selection) selection = selection_of_everything();
    g_autoptr(Profile) profile =
        OR_REFUSE(open_profile(path, &selection, LOAD_POOLED, NULL, &error));
    g_autofree double *weights = profile_stack_weights(profile);
    g_autoptr(GArray) labels = process_labels(profile);
    struct attribution attribution = attribution_create(profile, weights);
    struct prediction prediction;
    OR_REFUSE(predict(&attribution, labels, weights, supposition, &prediction, &error));
    attribution_clear(&attribution);
    struct output *output = is_json ? open_standard_output() : NULL;
    if (is_json)
        prediction_write_json(&prediction, output);
    else
        prediction_print(&prediction, stdout);
    finish_standard_output(output);
}

int command_what_if(int argc, char **argv)
{
    static const struct command_help help = {
        "[FILE]",
        "Replays the run with a change, and says how long it would take. FILE is profile.json.gz "
        "unless given.",
        "Examples:\n"
        "  setae what-if --faster parse=2\n"
        "  setae what-if --faster 'command:*slow.c*'\n"
        "  setae what-if --jobs 8 --cpus 8\n",
    };
    gboolean is_json = false;
    g_auto(GStrv) faster = NULL;
    g_autofree char *cpus = NULL, *jobs = NULL;
    const GOptionEntry entries[] = {
        {"faster", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &faster,
         "A function, or command:PATTERN, is so many times as fast, or takes no time",
         "NAME[=TIMES]"},
        {"cpus", 0, 0, G_OPTION_ARG_FILENAME, &cpus, "It has N CPUs to itself", "N"},
        {"jobs", 0, 0, G_OPTION_ARG_FILENAME, &jobs, "Its build runs N jobs at once", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &is_json, "Print JSON instead of text"},
        {NULL},
    };
    g_autoptr(GArray) speedups = array_of(struct speedup);
    struct supposition supposition = {speedups};
    parse_options(&help, entries, false, &argc, &argv);
    supposition.cpus = whole_number("--cpus", cpus, 1, MOST_JOBS, A_COUNT);
    supposition.slots = whole_number("--jobs", jobs, 1, MOST_JOBS, A_COUNT);
    for (char **text = faster; text && *text; text++)
        g_array_append_vals(speedups, (struct speedup[]){parse_speedup(*text)}, 1);
    if (!faster && !cpus && !jobs)
        refuse("what-if needs a change: --faster, --cpus or --jobs");
    answer(single_operand(argc, argv), &supposition, is_json);
    return EXIT_SUCCESS;
}
