#include <math.h>

#include "commands/cli/reading.h"
#include "common/base/error.h"
#include "common/base/loops.h"
#include "common/base/text.h"
#include "read/save/save.h"
#include "read/transform/merge.h"
#include "read/transform/segments.h"

static bool parse_choices(const char *out, const char *format, const char *align, int files,
                          struct save_options *options, enum alignment *alignment, GError **error)
{
    if (files < 1)
        return fail(error, "name the profiles to merge (see 'setae merge --help')");
    if (!out)
        return fail(error, "name the file to write with -o");
    *alignment = align && !g_ascii_strcasecmp(align, "start") ? ALIGN_START : ALIGN_CLOCK;
    if (align && *alignment == ALIGN_CLOCK && g_ascii_strcasecmp(align, "clock") != 0)
        return fail(error, "--align takes clock or start, not '%s'", align);
    if (format)
        return profile_format_parse(format, &options->format, error);
    if (!profile_format_of_name(out, &options->format, NULL))
        options->format = FORMAT_FIREFOX;
    return true;
}

static bool add_part(struct profile *merged, const struct profile *part, const char *path,
                     enum alignment alignment, GError **error)
{
    struct profile_meta before = merged->meta;
    if (!merge_add(merged, part, alignment, error)) {
        g_prefix_error(error, "cannot merge '%s': ", path);
        return false;
    }
    double emptiness = (merged->meta.end - merged->meta.start) - (before.end - before.start) -
                       (part->meta.end - part->meta.start);
    if (emptiness > 0) {
        g_autofree char *distance = text_from_milliseconds(emptiness);
        say("'%s' lies %s away from the files before it: if they ran together, their clocks "
            "differ (--align start lines them up)",
            path, distance);
    }
    return true;
}

/* One part is in memory at a time, but for segments, which may come in any order. */
static struct profile *merge_files(char **paths, int count, enum alignment alignment,
                                   GError **error)
{
    g_autoptr(Profile) merged = profile_create();
    g_autoptr(GPtrArray) segments = g_ptr_array_new_with_free_func((GDestroyNotify)profile_destroy);
    struct selection everything = selection_of_everything();
    for (int i = 0; i < count; i++) {
        g_autoptr(Profile) part = open_profile(paths[i], &everything, LOAD_EVERYTHING, NULL, error);
        if (part && !isnan(part->meta.segment))
            g_ptr_array_add(segments, g_steal_pointer(&part));
        else if (!part || !add_part(merged, part, paths[i], alignment, error))
            return NULL;
    }
    if (!segments_join(segments, error))
        return NULL;
    if (segments->len == 1 && !merged->processes->len)
        return g_ptr_array_steal_index(segments, 0);
    FOR_EACH_POINTER(const struct profile, whole, segments) {
        if (!add_part(merged, whole, whole->meta.product ?: "segments", alignment, error))
            return NULL;
    }
    return g_steal_pointer(&merged);
}

int command_merge(int argc, char **argv)
{
    static const struct command_help help = {
        "FILE... -o OUT",
        "Joins the profiles of several ranks, hosts, runs or segments on one timeline.",
        "Example:\n"
        "  mpirun setae record -o 'run.%h.%r.json.gz' -- ./app\n"
        "  setae merge run.*.json.gz -o all.json.gz\n"
        "  setae report all.json.gz\n",
    };
    g_autofree char *out = NULL, *format = NULL, *align = NULL;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &out, "The file to write", "OUT"},
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format,
         "firefox, gecko, pprof, folded, trace, svg or html (by OUT's ending)", "FORMAT"},
        {"align", 0, 0, G_OPTION_ARG_FILENAME, &align,
         "Line the files up by clock or start (clock)", "WHAT"},
        {NULL},
    };
    g_auto(Selection) selection = {0};
    if (!parse_reading_options(&help, entries, &selection, &argc, &argv))
        return EXIT_USAGE;
    GError *error = NULL;
    struct save_options options = {0};
    enum alignment alignment = ALIGN_CLOCK;
    if (!parse_choices(out, format, align, argc - 1, &options, &alignment, &error)) {
        exit_with(error);
        return EXIT_USAGE;
    }

    if (!profile_check_writable(out, &error))
        return exit_with(error);
    g_autoptr(Profile) merged = merge_files(argv + 1, argc - 1, alignment, &error);
    if (!merged)
        return exit_with(error);
    if (!selection_is_everything(&selection)) {
        g_autoptr(Profile) whole = merged;
        if (!(merged = profile_select(whole, &selection, &error)))
            return exit_with(error);
    }
    merge_name_slowest_rank(merged);
    return profile_save(merged, out, &options, &error) ? EXIT_SUCCESS : exit_with(error);
}
