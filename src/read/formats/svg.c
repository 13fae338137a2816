/* A flame graph as a plain picture: tooltips, but no script, so that any page may embed it. */
#include "common/base/text.h"
#include "read/formats/markup.h"
#include "read/formats/writers.h"
#include "read/profile/call_tree.h"

#define WIDTH 1200
#define MARGIN 10
#define HEADER_HEIGHT 54
#define ROW_HEIGHT 18
#define CHARACTER_WIDTH 6.7 /* of a monospace font at 11 pixels */
#define NARROWEST_BOX 0.2

struct svg_writer {
    const struct profile *profile;
    struct output *output;
    const GArray *tree;
    double scale;     /* pixels per millisecond */
    bool weighs_time; /* or else bytes */
    int rows;
};

static bool is_drawn(const struct svg_writer *writer, uint32_t node)
{
    return node != PROFILE_NONE &&
           call_node_at(writer->tree, node)->total * writer->scale >= NARROWEST_BOX;
}

static int count_rows(const struct svg_writer *writer, uint32_t node)
{
    int above = 0;
    for (uint32_t i = call_node_at(writer->tree, node)->first_child; is_drawn(writer, i);
         i = call_node_at(writer->tree, i)->next_sibling) {
        int rows = count_rows(writer, i);
        above = MAX(above, rows);
    }
    return above + 1;
}

/* Markup for as much of the name as fits; empty if too little does. */
static char *fit_text(const char *name, double width, double character_width)
{
    g_autofree char *visible = text_for_terminal(name);
    long room = width / character_width;
    if (g_utf8_strlen(visible, -1) <= room)
        return text_for_markup(visible);
    if (room < 3)
        return g_strdup("");
    *g_utf8_offset_to_pointer(visible, room - 1) = '\0';
    g_autofree char *start = text_for_markup(visible);
    return g_strconcat(start, "…", NULL);
}

static void write_box(const struct svg_writer *writer, uint32_t index, double x, int row)
{
    const struct call_node *node = call_node_at(writer->tree, index);
    const char *name = index == CALL_TREE_ROOT ? "all" : node->name;
    double width = node->total * writer->scale;
    int y = HEADER_HEIGHT + (writer->rows - 1 - row) * ROW_HEIGHT;
    g_autofree char *title = text_for_markup(name);
    g_autofree char *amount = writer->weighs_time ? g_strdup_printf("%.3f ms", node->total)
                                                  : text_from_bytes(node->total);
    g_autofree char *label = fit_text(name, width - 6, CHARACTER_WIDTH);
    output_printf(writer->output,
                  "<g><title>%s (%s, %.2f%%)</title>"
                  "<rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"%s\"/>",
                  title, amount, 100 * width / (WIDTH - 2 * MARGIN), x, y,
                  width > 2 ? width - 0.6 : width, ROW_HEIGHT - 1,
                  frame_color(writer->profile, node->frame));
    if (*label)
        output_printf(writer->output, "<text x=\"%.2f\" y=\"%d\">%s</text>", x + 3, y + 12, label);
    output_text(writer->output, "</g>\n");

    for (uint32_t i = node->first_child; is_drawn(writer, i);
         i = call_node_at(writer->tree, i)->next_sibling) {
        write_box(writer, i, x, row + 1);
        x += call_node_at(writer->tree, i)->total * writer->scale;
    }
}

void write_svg(const struct profile *profile, const struct save_options *options,
               struct output *output)
{
    g_autoptr(GArray) tree = call_tree_create(profile, TOP_THREAD, NULL, NULL);
    double total = call_node_at(tree, CALL_TREE_ROOT)->total;
    struct svg_writer writer = {profile, output, tree, total > 0 ? (WIDTH - 2 * MARGIN) / total : 0,
                                options->measure == MEASURE_TIME};
    writer.rows = count_rows(&writer, CALL_TREE_ROOT);
    int height = HEADER_HEIGHT + writer.rows * ROW_HEIGHT + MARGIN;
    g_autofree char *title = fit_text(profile_title(profile), WIDTH - 2 * MARGIN, 9.1);
    g_autofree char *whole =
        writer.weighs_time ? text_from_milliseconds(total) : text_from_bytes(total);
    output_printf(
        output,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
        "viewBox=\"0 0 %d %d\" font-family=\"monospace\" font-size=\"11\" fill=\"#1c2330\">\n"
        "<style>g:hover rect { stroke: #1c2330 }</style>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n"
        "<text x=\"%d\" y=\"24\" font-size=\"15\" font-weight=\"bold\">%s</text>\n"
        "<text x=\"%d\" y=\"42\" fill=\"#667085\">%s %s. Width is %s; callers are below.</text>\n",
        WIDTH, height, WIDTH, height, MARGIN, title, MARGIN, whole, measure_text(options->measure),
        writer.weighs_time ? "wall-clock time" : "bytes");
    write_box(&writer, CALL_TREE_ROOT, MARGIN, 0);
    output_text(output, "</svg>\n");
}
