/* A call tree as indented lines. */
#include "read/answer/tree.h"
#include "read/render/text/sections.h"

#define FEWEST_LINES 10
/* A long chain shows this many calls at each end. */
#define CHAIN_END_LENGTH 2
/* A call with this much of the time is shown, however long that makes the tree. */
#define HIGHEST_LEAST_SHARE 0.2
#define DEEPEST_INDENT 24

struct printer {
    struct terminal *terminal;
    const struct attribution *attribution;
    const GArray *tree;
    double least;      /* nodes with a smaller total are left out */
    bool folds_chains; /* leaves out the middle of a run of calls that pass on all their time */
};

static const struct call_node *shown_node(const struct printer *printer, uint32_t index)
{
    bool is_shown =
        index != PROFILE_NONE && call_node_at(printer->tree, index)->total >= printer->least;
    return is_shown ? call_node_at(printer->tree, index) : NULL;
}

/* The child that the node hands all but a negligible part of its time to, if there is one. */
static const struct call_node *heir_of(const struct printer *printer, const struct call_node *node)
{
    const struct call_node *child = shown_node(printer, node->first_child);
    bool is_heir = child && !shown_node(printer, child->next_sibling) &&
                   node->total - child->total <= printer->least;
    return is_heir ? child : NULL;
}

static void print_node(const struct printer *printer, const struct call_node *node, int depth,
                       bool starts_chain)
{
    struct terminal *terminal = printer->terminal;
    PUT_TIMES(terminal, node->total);
    terminal_put(terminal, STYLE_DIM, " %5.1f%%  %*s%s",
                 100 * node->total / call_node_at(printer->tree, CALL_TREE_ROOT)->total,
                 2 * MIN(depth, DEEPEST_INDENT), "", starts_chain ? "▸ " : "  ");
    if (node->frame == PROFILE_NONE)
        terminal_put(terminal, STYLE_BOLD, "%s", node->name);
    else
        put_name_and_library(terminal, node->name, node->library);
    terminal_end_line(terminal);
}

/*
 * A chain keeps one indent, or a deep stack would leave the screen. Folded, it shows its ends and
 * the innermost of the user's own functions. Returns its last node.
 */
static const struct call_node *print_chain(const struct printer *printer,
                                           const struct call_node *node, int depth)
{
    int length = 0, own = 0;
    for (const struct call_node *at = node; at; at = heir_of(printer, at), length++)
        own = frame_is_users(printer->attribution, at->frame) ? length : own;
    for (int i = 0;; i++, node = heir_of(printer, node)) {
        int end = length - CHAIN_END_LENGTH, hidden = (i <= own ? MIN(own, end) : end) - i;
        if (printer->folds_chains && i >= CHAIN_END_LENGTH && hidden > 1) {
            terminal_put_line(printer->terminal, STYLE_DIM, "%*s⋮ %d calls",
                              TIME_WIDTH + 11 + 2 * MIN(depth, DEEPEST_INDENT), "", hidden);
            for (; hidden; hidden--, i++)
                node = heir_of(printer, node);
        }
        print_node(printer, node, depth, i == 0);
        if (i == length - 1)
            return node;
    }
}

static void print_children(const struct printer *printer, const struct call_node *parent, int depth)
{
    for (const struct call_node *child = shown_node(printer, parent->first_child); child;
         child = shown_node(printer, child->next_sibling)) {
        bool is_heading = child->frame == PROFILE_NONE;
        if (is_heading)
            print_node(printer, child, depth, true);
        print_children(printer, is_heading ? child : print_chain(printer, child, depth), depth + 1);
    }
}

static int count_lines(struct printer printer)
{
    struct terminal scratch = {NULL};
    printer.terminal = &scratch;
    print_children(&printer, call_node_at(printer.tree, CALL_TREE_ROOT), 0);
    return scratch.lines;
}

static void print_tree(struct terminal *terminal, const Answer *answer,
                       const struct report_options *options, int room, bool is_inverted)
{
    struct tree_request request = {is_inverted, options->least_share, options->limit != SIZE_MAX,
                                   options->fits_tree};
    struct printer printer = {terminal, &answer->attribution, .folds_chains = request.is_abridged};
    g_autoptr(GArray) tree = answer_call_tree(answer, request, &printer.least);
    printer.tree = tree;
    const struct call_node *root = call_node_at(tree, CALL_TREE_ROOT);
    while (options->fits_tree && printer.least > 0 &&
           printer.least < HIGHEST_LEAST_SHARE * root->total &&
           count_lines(printer) > MAX(room, FEWEST_LINES))
        printer.least *= 1.2;
    if (!shown_node(&printer, root->first_child))
        return;
    print_heading(terminal, is_inverted ? "Inverted call tree" : "Call tree",
                  request.is_abridged && waiting_time_apart(&answer->waiting) > 0
                      ? "without idle threads and waits for children"
                      : NULL);
    print_children(&printer, root, 0);
}

void print_trees(struct terminal *terminal, const Answer *answer,
                 const struct report_options *options, int room)
{
    if (options->limit == SIZE_MAX || !options->is_inverted)
        print_tree(terminal, answer, options, room, false);
    if (options->limit == SIZE_MAX || options->is_inverted)
        print_tree(terminal, answer, options, room, true);
}
