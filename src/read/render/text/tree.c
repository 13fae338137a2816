/* A call tree as indented lines. */
#include "read/profile/call_tree.h"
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
    double least; /* nodes with a smaller total are left out */
    /* Leaves out start-up frames, and the middle of a run of calls that pass on all their time. */
    bool folds_chains;
    bool hides_kernel;
};

static const struct call_node *shown_node(const struct printer *printer, uint32_t index)
{
    if (index == PROFILE_NONE || call_node_at(printer->tree, index)->total < printer->least)
        return NULL;
    const struct call_node *node = call_node_at(printer->tree, index);
    const char *caller = call_node_at(printer->tree, node->parent)->name;
    return printer->hides_kernel && g_strcmp0(caller, FRAME_KERNEL) == 0 ? NULL : node;
}

/* The child that the node hands all but a negligible part of its time to, if there is one. */
static const struct call_node *heir_of(const struct printer *printer, const struct call_node *node)
{
    const struct call_node *child = shown_node(printer, node->first_child);
    bool is_heir = child && !shown_node(printer, child->next_sibling) &&
                   node->total - child->total <= printer->least;
    return is_heir ? child : NULL;
}

/* The calls by which the C library, and then a language's own, start a program or a thread. */
static bool is_start_up(const struct printer *printer, const struct call_node *node)
{
    const struct call_node *callee = shown_node(printer, node->first_child);
    if (!printer->folds_chains || node->frame == PROFILE_NONE || !callee ||
        node->self > printer->least)
        return false;
    /* In a stripped program, the entry point has no name. */
    return frame_traits(printer->attribution, node->frame).is_start_up ||
           g_str_has_prefix(callee->name, "__libc_start_main");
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
            terminal_put_line(printer->terminal, STYLE_DIM, "%*s⋮ %d calls",
                              TIME_WIDTH + 11 + 2 * MIN(depth, DEEPEST_INDENT), "", hidden);
        }
        if (i == length - 1)
            return node;
    }
}

static void print_children(const struct printer *printer, const struct call_node *parent, int depth,
                           bool is_at_root)
{
    for (const struct call_node *child = shown_node(printer, parent->first_child); child;
         child = shown_node(printer, child->next_sibling)) {
        if (is_at_root && is_start_up(printer, child)) {
            print_children(printer, child, depth, true);
        } else if (child->frame == PROFILE_NONE) {
            print_node(printer, child, depth, true);
            print_children(printer, child, depth + 1, is_at_root);
        } else {
            print_children(printer, print_chain(printer, child, depth), depth + 1, false);
        }
    }
}

static int count_lines(struct printer printer, bool is_inverted)
{
    g_autofree char *text = NULL;
    size_t size;
    struct terminal scratch = {open_memstream(&text, &size)};
    if (!scratch.out)
        return 0;
    printer.terminal = &scratch;
    print_children(&printer, call_node_at(printer.tree, CALL_TREE_ROOT), 0, !is_inverted);
    fclose(scratch.out);
    return scratch.lines;
}

static void print_tree(struct terminal *terminal, const Answer *answer,
                       const struct report_options *options, int room, bool is_inverted)
{
    bool is_abridged = options->limit != SIZE_MAX;
    const double *totals = answer->waiting.totals;
    struct tree_request request = {is_inverted,
                                   is_abridged && totals[ROLE_IDLE] + totals[ROLE_PARENT] > 0,
                                   options->least_share};
    struct printer printer = {terminal, &answer->attribution, .folds_chains = is_abridged,
                              .hides_kernel = options->fits_tree && !is_inverted};
    g_autoptr(GArray) tree = answer_call_tree(answer, request, &printer.least);
    printer.tree = tree;
    const struct call_node *root = call_node_at(tree, CALL_TREE_ROOT);
    while (options->fits_tree && printer.least > 0 &&
           printer.least < HIGHEST_LEAST_SHARE * root->total &&
           count_lines(printer, is_inverted) > MAX(room, FEWEST_LINES))
        printer.least *= 1.2;
    if (!shown_node(&printer, root->first_child))
        return;
    print_heading(terminal, is_inverted ? "Inverted call tree" : "Call tree",
                  request.sets_apart ? "without idle threads and waits for children" : NULL);
    print_children(&printer, root, 0, !is_inverted);
}

void print_trees(struct terminal *terminal, const Answer *answer,
                 const struct report_options *options, int room)
{
    if (options->limit == SIZE_MAX || !options->is_inverted)
        print_tree(terminal, answer, options, room, false);
    if (options->limit == SIZE_MAX || options->is_inverted)
        print_tree(terminal, answer, options, room, true);
}
