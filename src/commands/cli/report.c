#include "read/render/report.h"
#include "commands/cli/reading.h"
#include "common/base/error.h"
#include "read/formats/destination.h"
#include "read/save/save.h"

struct json_job {
    const struct profile *profile;
    const struct report_options *options;
};

static void write_json(void *context, struct output *output)
{
    const struct json_job *job = context;
    report_write_json(job->profile, job->options, output);
}

/* "report --html run.json.gz" reads as if it named the profile, which must not be replaced. */
static bool check_page_name(const char *page)
{
    enum profile_format format = FORMAT_HTML;
    profile_format_of_name(page, &format, NULL);
    if (format == FORMAT_HTML && !g_str_has_suffix(page, ".journal") &&
        !g_str_has_suffix(page, ".gz.old"))
        return true;
    say("--html takes the page to write, and '%s' is named like a profile (try 'setae report FILE "
        "--html report.html')",
        page);
    return false;
}

int command_report(int argc, char **argv)
{
    static const struct command_help help = {
        "[FILE]",
        "Says where the time went, and why. FILE is profile.json.gz unless given; - is standard "
        "input.",
        "Examples:\n"
        "  setae report\n"
        "  setae report --critical-path\n"
        "  setae report --process cc1 --state running\n"
        "  setae report --from 1.5s --to 2s --json\n"
        "  setae report --html report.html\n",
    };
    gboolean is_json = false, is_inverted = false;
    g_autofree char *page = NULL, *rows = NULL, *least = NULL;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &is_json, "Print JSON instead of text"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &page, "Write a self-contained page instead", "OUT"},
        LIMIT_OPTION(&rows),
        {"inverted", 0, 0, G_OPTION_ARG_NONE, &is_inverted, "Show the call tree by callees"},
        {"min-percent", 0, 0, G_OPTION_ARG_FILENAME, &least,
         "The smallest call that the tree shows (3, or more to fit)", "PERCENT"},
        {NULL},
    };
    g_auto(Selection) selection = {0};
    struct report_options options = {.least_share = 0.03};
    if (!parse_reading_options(&help, entries, &selection, &argc, &argv) ||
        !parse_limit(rows, &options.limit) ||
        (least && !parse_percent("--min-percent", least, &options.least_share)))
        return EXIT_USAGE;
    const char *path = single_operand(argc, argv);
    if (!path || (page && !check_page_name(page)))
        return EXIT_USAGE;

    selection.is_for_report = !page;
    options.is_brief = !rows;
    options.fits_tree = !rows && !least;
    options.is_inverted = is_inverted;
    options.shows_commands = selection.processes || selection.commands;
    GError *error = NULL;
    if (page && !profile_check_writable(page, &error))
        return exit_with(error);
    g_autoptr(Profile) profile =
        open_profile(path, &selection, page ? LOAD_EVERYTHING : LOAD_POOLED, NULL, &error);
    if (!profile ||
        (page && !profile_save(profile, page, &(struct save_options){FORMAT_HTML}, &error)) ||
        (is_json &&
         !destination_write("-", false, write_json, &(struct json_job){profile, &options}, &error)))
        return exit_with(error);
    if (!page && !is_json)
        report_print(profile, &options, stdout);
    return finish_standard_output();
}
