#include "commands/cli/reading.h"
#include "common/base/error.h"
#include "read/save/save.h"

static bool choose_format(const char *out, const char *name, struct save_options *options,
                          GError **error)
{
    if (!out)
        return fail(error, "name the file to write with -o (- is standard output)");
    if (!(name ? profile_format_parse(name, &options->format, error)
               : profile_format_of_name(out, &options->format, error)))
        return false;
    if (options->embed_source && options->format != FORMAT_FIREFOX)
        return fail(error, "--embed-source needs the firefox format: no other holds source text");
    return true;
}

static bool choose_measure(const char *name, struct save_options *options, GError **error)
{
    if (name && !measure_parse(name, &options->measure, error))
        return false;
    enum profile_format format = options->format;
    return options->measure == MEASURE_TIME || format == FORMAT_SVG || format == FORMAT_FOLDED ||
           format == FORMAT_PPROF ||
           fail(error, "--measure is for the formats svg, folded and pprof");
}

static bool weigh(struct profile *profile, enum measure measure, GError **error)
{
    if (measure == MEASURE_TIME)
        return true;
    if (!profile_samples_allocations(profile))
        return fail(error, "the profile has no allocations: record with --memory");
    if (!profile_knows_allocations(profile))
        return fail(
            error,
            "the profile has no allocations: no allocator could be seen (see 'setae report')");
    profile_weigh_by(profile, measure);
    return true;
}

int command_convert(int argc, char **argv)
{
    static const struct command_help help = {
        "[FILE] -o OUT",
        "Writes a profile, or a part of it, in another format.",
        "Without --format, the ending of OUT decides: .json and .json.gz (firefox), .pb.gz,\n"
        ".folded, .trace.json, .svg or .html.\n\n"
        "Examples:\n"
        "  setae convert -o cpu.svg --state running\n"
        "  setae convert -o leaks.svg --measure live\n"
        "  setae convert profile.json.gz -o wall.pb.gz --format pprof\n"
        "  setae convert big.json.gz -o small.json.gz --process server --from 60s --to 70s\n",
    };
    g_autofree char *out = NULL, *format = NULL, *measure = NULL;
    gboolean embeds_source = false;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &out, "The file to write; - is standard output",
         "OUT"},
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format,
         "firefox, gecko, pprof, folded, trace, svg or html", "FORMAT"},
        {"measure", 0, 0, G_OPTION_ARG_FILENAME, &measure,
         "What svg, folded and pprof weigh: time, allocated, live or peak (time)", "WHAT"},
        {"embed-source", 0, 0, G_OPTION_ARG_NONE, &embeds_source,
         "Put the source files in the profile (firefox format)"},
        {NULL},
    };
    g_auto(Selection) selection = {0};
    if (!parse_reading_options(&help, entries, &selection, &argc, &argv))
        return EXIT_USAGE;
    const char *path = single_operand(argc, argv);
    if (!path)
        return EXIT_USAGE;

    GError *error = NULL;
    struct save_options options = {.embed_source = embeds_source};
    if (!choose_format(out, format, &options, &error) ||
        !choose_measure(measure, &options, &error)) {
        exit_with(error);
        return EXIT_USAGE;
    }

    if (!profile_check_writable(out, &error))
        return exit_with(error);
    g_autoptr(Profile) profile = open_profile(path, &selection, LOAD_EVERYTHING, NULL, &error);
    return profile && weigh(profile, options.measure, &error) &&
                   profile_save(profile, out, &options, &error)
               ? EXIT_SUCCESS
               : exit_with(error);
}
