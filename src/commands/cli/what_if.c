#include <math.h>

#include "commands/cli/reading.h"
#include "common/base/error.h"
#include "read/formats/destination.h"
#include "read/profile/labels.h"
#include "read/profile/totals.h"
#include "read/render/report.h"

#define COMMAND_PREFIX "command:"
#define MOST_JOBS 100000

/* Cuts `text` at its last equals sign, if a number follows: a name or a command may hold one too.
 */
static bool parse_speedup(char *text, struct speedup *speedup)
{
    bool is_command = g_str_has_prefix(text, COMMAND_PREFIX) && text[strlen(COMMAND_PREFIX)] != ':';
    *speedup = (struct speedup){is_command, text + is_command * strlen(COMMAND_PREFIX), INFINITY};
    char *sign = strrchr(text, '='), *end = NULL;
    double times = sign ? g_ascii_strtod(sign + 1, &end) : NAN;
    if (sign && end > sign + 1 && (!*end || g_str_equal(end, "x"))) {
        if (!(times >= 1e-3)) {
            say("--faster: '%s' is not a number of times, as in parse=2", sign + 1);
            return false;
        }
        *sign = '\0';
        speedup->times = times;
    }
    if (!*speedup->pattern)
        say("--faster needs the name of a function, or " COMMAND_PREFIX " and a pattern");
    return *speedup->pattern;
}

static bool parse_count(const char *option, const char *text, unsigned *count)
{
    guint64 number = 0;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, MOST_JOBS, &number, NULL)) {
        say("%s: '%s' is not a whole number from 1 to %d", option, text, MOST_JOBS);
        return false;
    }
    *count = number;
    return true;
}

static void write_json(void *prediction, struct output *output)
{
    prediction_write_json(prediction, output);
}

static int answer(const char *path, const struct supposition *supposition, bool is_json)
{
    GError *error = NULL;
    g_auto(Selection) selection = selection_of_everything();
    g_autoptr(Profile) profile = open_profile(path, &selection, LOAD_POOLED, NULL, &error);
    if (!profile)
        return exit_with(error);
    g_autofree double *weights = profile_stack_weights(profile);
    g_autoptr(GArray) labels = process_labels(profile);
    struct attribution attribution = attribution_create(profile, weights);
    struct prediction prediction;
    bool is_made = predict(&attribution, labels, weights, supposition, &prediction, &error);
    attribution_clear(&attribution);
    if (!is_made || (is_json && !destination_write("-", false, write_json, &prediction, &error)))
        return exit_with(error);
    if (!is_json)
        prediction_print(&prediction, stdout);
    return finish_standard_output();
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
    unsigned cpu_count;
    if (!parse_options(&help, entries, false, &argc, &argv) ||
        !parse_count("--cpus", cpus, &cpu_count) ||
        !parse_count("--jobs", jobs, &supposition.slots))
        return EXIT_USAGE;
    supposition.cpus = cpu_count;
    for (char **text = faster; text && *text; text++) {
        struct speedup speedup;
        if (!parse_speedup(*text, &speedup))
            return EXIT_USAGE;
        g_array_append_val(speedups, speedup);
    }
    if (!faster && !cpus && !jobs) {
        say("what-if needs a change: --faster, --cpus or --jobs");
        return EXIT_USAGE;
    }
    const char *path = single_operand(argc, argv);
    return path ? answer(path, &supposition, is_json) : EXIT_USAGE;
}
