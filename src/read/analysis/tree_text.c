#include "read/analysis/tree_text.h"

#include "read/analysis/sections.h"
#include "read/profile/call_tree.h"

/* A long chain shows this many calls at each end. */
#define CHAIN_END_LENGTH 3
#define DEEPEST_INDENT 24

struct printer {
    struct terminal *terminal;
    const GArray *tree;
    double least;
    bool folds_chains;
};

static const struct call_node *shown_node(const struct printer *printer, uint32_t index)
{
    if (index == PROFILE_NONE || call_node_at(printer->tree, index)->total < printer->least)
        return NULL;
    return call_node_at(printer->tree, index);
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
    terminal_put_time(terminal, STYLE_PLAIN, node->total);
    terminal_put(terminal, STYLE_DIM, " %5.1f%%  %*s%s",
                 100 * node->total / call_node_at(printer->tree, CALL_TREE_ROOT)->total,
                 2 * MIN(depth, DEEPEST_INDENT), "", starts_chain ? "▸ " : "  ");
    if (node->frame == PROFILE_NONE)
        terminal_put(terminal, STYLE_BOLD, "%s", node->name);
    else
        put_name_and_library(terminal, node->name, node->library);
    terminal_end_line(terminal);
}

/* A chain keeps one indent, or a deep stack would leave the screen. Returns its last node. */
static const struct call_node *print_chain(const struct printer *printer,
                                           const struct call_node *node, int depth)
{
    int length = 0;
    for (const struct call_node *at = node; at; at = heir_of(printer, at))
        length++;
    int hidden = printer->folds_chains ? length - 2 * CHAIN_END_LENGTH : 0;
    for (int i = 0;; i++, node = heir_of(printer, node)) {
        if (hidden < 2 || i < CHAIN_END_LENGTH || i >= CHAIN_END_LENGTH + hidden) {
            print_node(printer, node, depth, i == 0);
        } else if (i == CHAIN_END_LENGTH) {
            terminal_put(printer->terminal, STYLE_DIM, "%*s⋮ %d calls",
                         TIME_WIDTH + 11 + 2 * MIN(depth, DEEPEST_INDENT), "", hidden);
            terminal_end_line(printer->terminal);
        }
        if (i == length - 1)
            return node;
    }
}

static void print_children(const struct printer *printer, const struct call_node *parent, int depth)
{
    for (const struct call_node *child = shown_node(printer, parent->first_child); child;
         child = shown_node(printer, child->next_sibling))
        print_children(printer, print_chain(printer, child, depth), depth + 1);
}

void print_call_tree(struct terminal *terminal, const char *title, const GArray *tree, double least,
                     bool folds_chains)
{
    struct printer printer = {terminal, tree, least, folds_chains};
    const struct call_node *root = call_node_at(tree, CALL_TREE_ROOT);
    if (!shown_node(&printer, root->first_child))
        return;
    print_heading(terminal, title);
    print_children(&printer, root, 0);
}
