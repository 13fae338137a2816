#include "commands/cli/reading.h"
#include "read/formats/destination.h"
#include "read/save/save.h"

static struct save_options choose_options(const char *out, const char *format, const char *measure,
                                          bool embeds_source)
{
    struct save_options options = {.embed_source = embeds_source};
    if (!out)
        refuse("name the file to write with -o (- is standard output)");
    OR_REFUSE(format ? profile_format_parse(format, &options.format, &error)
                     : profile_format_of_name(out, &options.format, &error));
    if (embeds_source && options.format != FORMAT_FIREFOX)
        refuse("--embed-source needs the firefox format: no other holds source text");
    OR_REFUSE(!measure || measure_parse(measure, &options.measure, &error));
    if (options.measure != MEASURE_TIME && options.format != FORMAT_SVG &&
        options.format != FORMAT_FOLDED && options.format != FORMAT_PPROF)
        refuse("--measure is for the formats svg, folded and pprof");
    return options;
}

static void weigh(struct profile *profile, enum measure measure)
{
    if (!profile_samples_allocations(profile))
        refuse("the profile has no allocations: record with --memory");
    if (!profile_knows_allocations(profile))
        refuse("the profile has no allocations: no allocator could be seen (see 'setae report')");
    profile_weigh_by(profile, measure);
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
    g_auto(Selection) selection = parse_reading_options(&help, entries, &argc, &argv);
    const char *path = single_operand(argc, argv);
    struct save_options options = choose_options(out, format, measure, embeds_source);

    refusal_status = EXIT_FAILURE;
    OR_REFUSE(destination_check(out, &error));
    g_autoptr(Profile) profile =
        OR_REFUSE(open_profile(path, &selection, LOAD_EVERYTHING, NULL, &error));
    if (options.measure != MEASURE_TIME)
        weigh(profile, options.measure);
    OR_REFUSE(profile_save(profile, out, &options, &error));
    return EXIT_SUCCESS;
}
