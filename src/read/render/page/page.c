/* The markup, style and scripts beside this file, and the data. */
#include "read/render/page/page.h"

#include <string.h>

#include "read/formats/markup.h"
#include "read/render/page/page_data.h"

/* Defines `symbol` as the file's text. */
#define EMBED(symbol, file)                                                      \
    __asm__(".pushsection .rodata\n" #symbol ":\n"                               \
            ".incbin \"" SETAE_PAGE_FOLDER "/" file "\"\n.byte 0\n.popsection"); \
    extern const char symbol[] __attribute__((visibility("hidden"))) /* NOLINT */

EMBED(page_markup, "page.html");
EMBED(page_style, "page.css");
EMBED(common_script, "common.js");
EMBED(tracks_script, "tracks.js");
EMBED(rows_script, "rows.js");
EMBED(markers_script, "markers.js");
EMBED(timeline_script, "timeline.js");
EMBED(flame_script, "flame.js");
EMBED(page_script, "page.js");

/* A "<" can only be inside a string, where an escape keeps it from ending the script element. */
static void print_escaped(void *output, const char *text, size_t size)
{
    for (const char *bracket; (bracket = memchr(text, '<', size));) {
        output_write(output, text, bracket - text);
        output_text(output, "\\u003c");
        size -= bracket + 1 - text;
        text = bracket + 1;
    }
    output_write(output, text, size);
}

void write_html(const struct profile *profile, G_GNUC_UNUSED const struct save_options *options,
                struct output *output)
{
    g_autofree char *title = text_for_markup(profile_title(profile));
    output_printf(output,
                  "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
                  "<title>%s · Setae</title>\n<style>\n%s</style>\n%s"
                  "<script type=\"application/json\" id=\"data\">",
                  title, page_style, page_markup);
    g_auto(yajl_gen) json = yajl_gen_alloc(NULL);
    yajl_gen_config(json, yajl_gen_print_callback, print_escaped, output);
    write_page_data(json, profile);
    output_printf(output, "</script>\n<script>\n%s%s%s%s%s%s%s</script>\n</html>\n", common_script,
                  tracks_script, rows_script, timeline_script, flame_script, markers_script,
                  page_script);
}
