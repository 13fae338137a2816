#include "read/render/report.h"
#include "commands/cli/reading.h"
#include "read/formats/destination.h"
#include "read/save/save.h"

/* "report --html run.json.gz" reads as if it named the profile, which must not be replaced. */
static void check_page_name(const char *page)
{
    enum profile_format format = FORMAT_HTML;
    profile_format_of_name(page, &format, NULL);
    if (format != FORMAT_HTML || g_str_has_suffix(page, ".journal") ||
        g_str_has_suffix(page, ".gz.old"))
        refuse("--html takes the page to write, and '%s' is named like a profile (try 'setae "
               "report FILE "
               "--html report.html')",
               page);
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
    g_auto(Selection) selection = parse_reading_options(&help, entries, &argc, &argv);
    selection.is_for_report = !page;
    struct report_options options = {
        .limit = parse_limit(rows),
        .least_share = least ? parse_percent("--min-percent", least) : 0.03,
        .is_brief = !rows,
        .fits_tree = !rows && !least,
        .is_inverted = is_inverted,
        .shows_commands = selection.processes || selection.commands,
    };
    const char *path = single_operand(argc, argv);
    if (page)
        check_page_name(page);

    refusal_status = EXIT_FAILURE;
    OR_REFUSE(!page || destination_check(page, &error));
    g_autoptr(Profile) profile = OR_REFUSE(
        open_profile(path, &selection, page ? LOAD_EVERYTHING : LOAD_POOLED, NULL, &error));
    OR_REFUSE(!page || profile_save(profile, page, &(struct save_options){FORMAT_HTML}, &error));
    struct output *output = is_json ? open_standard_output() : NULL;
    if (is_json)
        report_write_json(profile, &options, output);
    else if (!page)
        report_print(profile, &options, stdout);
    finish_standard_output(output);
    return EXIT_SUCCESS;
}
