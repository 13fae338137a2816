#include <math.h>

#include "commands/cli/reading.h"
#include "common/base/error.h"
#include "common/base/loops.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "read/formats/destination.h"
#include "read/save/save.h"
#include "read/transform/merge.h"
#include "read/transform/segments.h"

static void add_part(struct profile *merged, const struct profile *part, const char *path,
                     enum alignment alignment)
{
    struct profile_meta before = merged->meta;
    g_autofree char *blame = g_strdup_printf("cannot merge '%s': ", path);
    OR_BLAME(blame, merge_add(merged, part, alignment, &error));
    double emptiness = (merged->meta.end - merged->meta.start) - (before.end - before.start) -
                       (part->meta.end - part->meta.start);
    if (emptiness > 0) {
        g_autofree char *distance = text_from_milliseconds(emptiness);
        say("'%s' lies %s away from the files before it: if they ran together, their clocks "
            "differ (--align start lines them up)",
            path, distance);
    }
}

/* One part is in memory at a time, but for segments, which may come in any order. */
static struct profile *merge_files(char **paths, int count, enum alignment alignment)
{
    g_autoptr(Profile) merged = profile_create();
    g_autoptr(GPtrArray) segments = g_ptr_array_new_with_free_func((GDestroyNotify)profile_destroy);
    struct selection everything = selection_of_everything();
    for (int i = 0; i < count; i++) {
        g_autoptr(Profile) part =
            OR_REFUSE(open_profile(paths[i], &everything, LOAD_EVERYTHING, NULL, &error));
        if (isnan(part->meta.segment))
            add_part(merged, part, paths[i], alignment);
        else
            g_ptr_array_add(segments, g_steal_pointer(&part));
    }
    OR_REFUSE(segments_join(segments, &error));
    if (segments->len == 1 && !merged->processes->len)
        return g_ptr_array_steal_index(segments, 0);
    FOR_EACH_POINTER(const struct profile, whole, segments)
        add_part(merged, whole, whole->meta.product ?: "segments", alignment);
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
    g_auto(Selection) selection = parse_reading_options(&help, entries, &argc, &argv);
    if (argc < 2)
        refuse("name the profiles to merge (see 'setae merge --help')");
    if (!out)
        refuse("name the file to write with -o");
    int alignment = CHOICE_OF(align ?: "clock", [ALIGN_CLOCK] = "clock", [ALIGN_START] = "start");
    if (alignment < 0)
        refuse("--align takes clock or start, not '%s'", align);
    struct save_options options = {FORMAT_FIREFOX};
    profile_format_of_name(out, &options.format, NULL);
    OR_REFUSE(!format || profile_format_parse(format, &options.format, &error));

    refusal_status = EXIT_FAILURE;
    OR_REFUSE(destination_check(out, &error));
    g_autoptr(Profile) merged = merge_files(argv + 1, argc - 1, alignment);
    if (!selection_is_everything(&selection)) {
        g_autoptr(Profile) whole = merged;
        merged = OR_REFUSE(profile_select(whole, &selection, &error));
    }
    merge_name_slowest_rank(merged);
    OR_REFUSE(profile_save(merged, out, &options, &error));
    return EXIT_SUCCESS;
}
