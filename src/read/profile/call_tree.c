#include "read/profile/call_tree.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/row_index.h"
#include "read/profile/origin.h"

/* Where a stack went when it was last added under `top`. */
struct placement {
    uint32_t top_plus_one, node;
};

struct builder {
    const struct profile *profile;
    struct row_index nodes;
    struct placement *placements; /* by stack */
};

static uint32_t add_node(struct row_index *nodes, uint32_t parent, const char *name,
                         const char *library, uint32_t frame)
{
    struct call_node node = {name, library, parent, frame, 0, 0, PROFILE_NONE, PROFILE_NONE};
    return row_index_add(nodes, &node);
}

static struct row_index create_nodes(void)
{
    struct row_index nodes = {array_of(struct call_node), KEY_UP_TO(struct call_node, parent)};
    add_node(&nodes, PROFILE_NONE, NULL, NULL, PROFILE_NONE);
    return nodes;
}

static uint32_t add_call(struct row_index *nodes, const struct profile *profile, uint32_t parent,
                         uint32_t stack)
{
    return add_node(nodes, parent, profile_leaf_function(profile, stack)->name,
                    profile_library_name(profile, profile_leaf_frame(profile, stack)->function),
                    profile_stack_at(profile, stack)->frame);
}

static uint32_t place_stack(struct builder *builder, uint32_t top, uint32_t stack)
{
    if (stack == PROFILE_NONE)
        return top;
    struct placement *placement = &builder->placements[stack];
    if (placement->top_plus_one != top + 1) {
        uint32_t parent =
            place_stack(builder, top, profile_stack_at(builder->profile, stack)->parent);
        *placement =
            (struct placement){top + 1, add_call(&builder->nodes, builder->profile, parent, stack)};
    }
    return placement->node;
}

static int compare_totals(const void *left, const void *right, void *tree)
{
    double a = call_node_at((GArray *)tree, *(const uint32_t *)left)->total;
    double b = call_node_at((GArray *)tree, *(const uint32_t *)right)->total;
    /* Of equals, the one that was seen first comes first. */
    return COMPARE(b, a) ?: *(const uint32_t *)left < *(const uint32_t *)right ? -1 : 1;
}

/* Works out totals from self times, and links the children. */
static GArray *finish_tree(struct row_index *nodes)
{
    GArray *tree = nodes->rows;
    row_index_clear(nodes);
    g_autofree uint32_t *order = g_new(uint32_t, tree->len);
    for (uint32_t i = tree->len; i-- > 0;) {
        struct call_node *node = call_node_at(tree, i);
        node->total += node->self;
        if (i != CALL_TREE_ROOT)
            call_node_at(tree, node->parent)->total += node->total;
        order[i] = i;
    }
    qsort_r(order + 1, tree->len - 1, sizeof *order, compare_totals, tree);
    for (uint32_t i = tree->len; i-- > 1;) {
        struct call_node *node = call_node_at(tree, order[i]);
        node->next_sibling = call_node_at(tree, node->parent)->first_child;
        call_node_at(tree, node->parent)->first_child = order[i];
    }
    return tree;
}

static const char *program_name(const struct profile_process *process)
{
    g_autofree char *name = process_untagged_name(process);
    return g_intern_string(name);
}

static bool has_several_programs(const struct profile *profile)
{
    FOR_EACH(const struct profile_process, process, profile->processes) {
        if (program_name(process) != program_name(profile_process_at(profile, 0)))
            return true;
    }
    return false;
}

static uint32_t add_heading(struct builder *builder, uint32_t parent, const char *name)
{
    return add_node(&builder->nodes, parent, name ? name : "", NULL, PROFILE_NONE);
}

static uint32_t add_top(struct builder *builder, const struct profile_thread *thread,
                        enum call_tree_top top)
{
    const struct profile_process *process = profile_process_at(builder->profile, thread->process);
    if (top == TOP_PROGRAM)
        return add_heading(builder, CALL_TREE_ROOT, program_name(process));
    uint32_t node = add_heading(builder, CALL_TREE_ROOT, process->name);
    return thread->name == process->name ? node : add_heading(builder, node, thread->name);
}

GArray *call_tree_create(const struct profile *profile, enum call_tree_top top,
                         GPtrArray *sample_nodes, GArray *loose_stacks)
{
    g_autofree struct placement *placements = g_new0(struct placement, profile->stacks->len + 1);
    struct builder builder = {profile, create_nodes(), placements};
    bool has_top = top == TOP_THREAD || has_several_programs(profile);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        size_t count = thread->samples->len;
        uint32_t start = has_top && count ? add_top(&builder, thread, top) : CALL_TREE_ROOT;
        uint32_t *nodes = sample_nodes ? g_new(uint32_t, count + 1) : NULL;
        for (size_t i = 0; i < count; i++) {
            const struct profile_sample *sample =
                &g_array_index(thread->samples, struct profile_sample, i);
            uint32_t node = place_stack(&builder, start, sample->stack);
            call_node_at(builder.nodes.rows, node)->self += sample->weight;
            if (nodes)
                nodes[i] = node;
        }
        if (nodes)
            g_ptr_array_add(sample_nodes, nodes);
    }
    FOR_EACH(struct loose_stack, loose, loose_stacks) {
        uint32_t start = has_top ? add_top(&builder, loose->thread, top) : CALL_TREE_ROOT;
        loose->node = place_stack(&builder, start, loose->stack);
    }
    return finish_tree(&builder.nodes);
}

/* A pruned tree is made level by level, of stacks on their way up or down the stack table. */
struct walker {
    uint32_t stack, node;
    uint32_t weight_index;
};

/*
 * Gives each walker the node of its stack's call under its present one. Where too little time makes
 * that call, it drops the walker and leaves its weight where it is.
 */
static void advance(struct row_index *nodes, const struct profile *profile, Column *walkers,
                    const double *weights, double least)
{
    struct row_index calls = create_nodes();
    FOR_EACH(struct walker, walker, walkers) {
        walker->node = add_call(&calls, profile, walker->node, walker->stack);
        call_node_at(calls.rows, walker->node)->total += weights[walker->weight_index];
    }
    g_autofree uint32_t *placed = g_new(uint32_t, calls.rows->len);
    for (uint32_t i = 1; i < calls.rows->len; i++) {
        const struct call_node *call = call_node_at(calls.rows, i);
        placed[i] = PROFILE_NONE;
        if (call->total < least)
            continue;
        placed[i] = add_node(nodes, call->parent, call->name, call->library, call->frame);
        call_node_at(nodes->rows, placed[i])->self += call->total;
        call_node_at(nodes->rows, call->parent)->self -= call->total;
    }
    KEEP_ROWS(struct walker, walker, walkers,
              (walker->node = placed[walker->node]) != PROFILE_NONE);
    row_index_clear(&calls);
    g_array_unref(calls.rows);
}

/* The stack table as a tree that can be walked down. PROFILE_NONE ends a list. */
struct stack_links {
    uint32_t first_root;
    uint32_t *first_child, *next_sibling; /* by stack */
};

static struct stack_links link_stacks(const struct profile *profile)
{
    uint32_t count = profile->stacks->len;
    struct stack_links links = {PROFILE_NONE, g_new(uint32_t, count + 1),
                                g_new(uint32_t, count + 1)};
    memset(links.first_child, 0xff, count * sizeof *links.first_child);
    for (uint32_t stack = count; stack-- > 0;) {
        uint32_t parent = profile_stack_at(profile, stack)->parent;
        uint32_t *first = parent == PROFILE_NONE ? &links.first_root : &links.first_child[parent];
        links.next_sibling[stack] = *first;
        *first = stack;
    }
    return links;
}

static void add_siblings(Column *walkers, const struct stack_links *links, const double *totals,
                         uint32_t stack, uint32_t node)
{
    for (; stack != PROFILE_NONE; stack = links->next_sibling[stack]) {
        if (totals[stack] > 0)
            column_append(walkers, &(struct walker){stack, node, stack});
    }
}

/* `totals` comes in with each stack's own weight. */
static void descend(struct builder *builder, const struct stack_links *links, uint32_t top,
                    double *totals, double least)
{
    for (uint32_t stack = builder->profile->stacks->len; stack-- > 0;) {
        uint32_t parent = profile_stack_at(builder->profile, stack)->parent;
        if (parent != PROFILE_NONE)
            totals[parent] += totals[stack];
    }
    g_autoptr(Column) walkers = column_of(struct walker);
    add_siblings(walkers, links, totals, links->first_root, top);
    while (walkers->len) {
        advance(&builder->nodes, builder->profile, walkers, totals, least);
        g_autoptr(Column) callers = walkers;
        walkers = column_of(struct walker);
        FOR_EACH(const struct walker, caller, callers)
            add_siblings(walkers, links, totals, links->first_child[caller->stack], caller->node);
    }
}

static double part_of(const struct profile_sample *sample, const double *shares)
{
    return shares ? sample->weight * shares[sample->stack] : sample->weight;
}

GArray *call_tree_create_partial(const struct profile *profile, const double *shares, double least)
{
    struct builder builder = {profile, create_nodes()};
    bool has_top = has_several_programs(profile);
    g_autofree uint32_t *tops = g_new0(uint32_t, profile->threads->len + 1);
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        tops[i] = has_top && thread->samples->len ? add_top(&builder, thread, TOP_PROGRAM)
                                                  : CALL_TREE_ROOT;
        FOR_EACH(const struct profile_sample, sample, thread->samples)
            call_node_at(builder.nodes.rows, tops[i])->self += part_of(sample, shares);
    }

    struct stack_links links = link_stacks(profile);
    g_autofree double *totals = g_new(double, profile->stacks->len + 1);
    for (uint32_t top = has_top, end = builder.nodes.rows->len; top < end; top++) {
        if (call_node_at(builder.nodes.rows, top)->self < least)
            continue;
        memset(totals, 0, profile->stacks->len * sizeof *totals);
        for (uint32_t i = 0; i < profile->threads->len; i++) {
            if (tops[i] != top)
                continue;
            FOR_EACH(const struct profile_sample, sample, profile_thread_at(profile, i)->samples)
                totals[sample->stack] += part_of(sample, shares);
        }
        descend(&builder, &links, top, totals, least);
    }
    g_free(links.first_child);
    g_free(links.next_sibling);
    return finish_tree(&builder.nodes);
}

GArray *call_tree_create_inverted(const struct profile *profile, const double *stack_weights,
                                  double least)
{
    struct row_index nodes = create_nodes();
    g_autoptr(Column) walkers = column_of(struct walker);
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (stack_weights[stack] == 0)
            continue;
        column_append(walkers, &(struct walker){stack, CALL_TREE_ROOT, stack});
        call_node_at(nodes.rows, CALL_TREE_ROOT)->self += stack_weights[stack];
    }
    while (walkers->len) {
        advance(&nodes, profile, walkers, stack_weights, least);
        KEEP_ROWS(struct walker, walker, walkers,
                  (walker->stack = profile_stack_at(profile, walker->stack)->parent) !=
                      PROFILE_NONE);
    }
    return finish_tree(&nodes);
}

GArray *call_tree_without(const GArray *tree, const bool *is_hidden)
{
    struct row_index nodes = create_nodes();
    g_autofree uint32_t *places = g_new0(uint32_t, tree->len);
    for (uint32_t i = 0; i < tree->len; i++) {
        const struct call_node *node = call_node_at(tree, i);
        if (i != CALL_TREE_ROOT)
            places[i] = is_hidden[i] ? places[node->parent]
                                     : add_node(&nodes, places[node->parent], node->name,
                                                node->library, node->frame);
        call_node_at(nodes.rows, places[i])->self += node->self;
    }
    return finish_tree(&nodes);
}
