/* Folded stacks: "process;thread;root;leaf MICROSECONDS" (or bytes), one line for each distinct
 * stack. */
#include "common/base/text.h"
#include "read/formats/json_writer.h"
#include "read/formats/writers.h"
#include "read/profile/call_tree.h"

struct folded_writer {
    struct output *output;
    const GArray *tree;
    GString *line;
    double scale, carry;
};

static void write_children(struct folded_writer *writer, uint32_t parent)
{
    size_t length = writer->line->len;
    for (uint32_t i = call_node_at(writer->tree, parent)->first_child; i != PROFILE_NONE;
         i = call_node_at(writer->tree, i)->next_sibling) {
        const struct call_node *node = call_node_at(writer->tree, i);
        /* The format cannot escape its separator, and readers drop an empty name. */
        g_autofree char *name = text_for_terminal(*node->name ? node->name : "?");
        g_string_append_printf(writer->line, "%s%s", length ? ";" : "",
                               g_strdelimit(name, ";", ':'));
        double amount =
            node->self ? round_with_carry(node->self * writer->scale, &writer->carry) : 0;
        if (amount > 0)
            output_printf(writer->output, "%s %.0f\n", writer->line->str, amount);
        write_children(writer, i);
        g_string_truncate(writer->line, length);
    }
}

void write_folded(const struct profile *profile, const struct save_options *options,
                  struct output *output)
{
    g_autoptr(GArray) tree = call_tree_create(profile, TOP_THREAD, NULL, NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    write_children(
        &(struct folded_writer){output, tree, line, options->measure == MEASURE_TIME ? 1e3 : 1},
        CALL_TREE_ROOT);
}
