#include "profile/call_tree.h"

#include "profile/row_index.h"

/* Where a stack went when it was last added under `top`. */
struct placement {
    uint32_t top_plus_one, node;
};

struct builder {
    const struct profile *profile;
    struct row_index nodes;
    struct placement *placements; /* by stack */
};

static uint64_t hash_node(const void *row)
{
    const struct call_node *node = row;
    return hash_combine(hash_combine(node->parent, 0), (uintptr_t)node->name);
}

static gboolean equal_nodes(const void *left, const void *right)
{
    const struct call_node *a = left, *b = right;
    return a->parent == b->parent && a->name == b->name;
}

static uint32_t add_node(struct row_index *nodes, uint32_t parent, const char *name, uint32_t frame)
{
    struct call_node node = {name, 0, 0, frame, parent, PROFILE_NONE, PROFILE_NONE};
    return row_index_add(nodes, &node);
}

static struct row_index create_nodes(void)
{
    struct row_index nodes = {g_array_new(false, false, sizeof(struct call_node)), hash_node,
                              equal_nodes};
    add_node(&nodes, PROFILE_NONE, NULL, PROFILE_NONE);
    return nodes;
}

static uint32_t add_call(struct row_index *nodes, const struct profile *profile, uint32_t parent,
                         uint32_t stack)
{
    return add_node(nodes, parent, profile_leaf_function(profile, stack)->name,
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
    return (a < b) - (a > b);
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
    g_qsort_with_data(order + 1, tree->len - 1, sizeof *order, compare_totals, tree);
    for (uint32_t i = tree->len; i-- > 1;) {
        struct call_node *node = call_node_at(tree, order[i]);
        node->next_sibling = call_node_at(tree, node->parent)->first_child;
        call_node_at(tree, node->parent)->first_child = order[i];
    }
    return tree;
}

GArray *call_tree_create(const struct profile *profile, const double *stack_weights,
                         uint32_t *stack_nodes)
{
    struct builder builder = {profile, create_nodes(),
                              g_new0(struct placement, profile->stacks->len + 1)};
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (stack_weights[stack] == 0)
            continue;
        uint32_t node = place_stack(&builder, CALL_TREE_ROOT, stack);
        call_node_at(builder.nodes.rows, node)->self += stack_weights[stack];
        if (stack_nodes)
            stack_nodes[stack] = node;
    }
    g_free(builder.placements);
    return finish_tree(&builder.nodes);
}

GArray *call_tree_create_by_thread(const struct profile *profile)
{
    struct builder builder = {profile, create_nodes(),
                              g_new0(struct placement, profile->stacks->len + 1)};
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        if (!thread->samples->len)
            continue;
        const char *process = profile_process_at(profile, thread->process)->name;
        uint32_t top = add_node(&builder.nodes, CALL_TREE_ROOT, process, PROFILE_NONE);
        if (thread->name != process)
            top = add_node(&builder.nodes, top, thread->name, PROFILE_NONE);
        FOR_EACH(const struct profile_sample, sample, thread->samples) {
            uint32_t node = place_stack(&builder, top, sample->stack);
            call_node_at(builder.nodes.rows, node)->self += sample->weight;
        }
    }
    g_free(builder.placements);
    return finish_tree(&builder.nodes);
}

/* One stack on its way from the leaf to the root. */
struct climber {
    uint32_t stack, node;
    double weight;
};

/* Moves every climber one frame up, or leaves its weight where it is. Returns how many go on. */
static size_t climb(struct row_index *nodes, const struct profile *profile,
                    struct climber *climbers, size_t count, double least)
{
    struct row_index level = create_nodes();
    g_autofree uint32_t *candidates = g_new(uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        candidates[i] = add_call(&level, profile, climbers[i].node, climbers[i].stack);
        call_node_at(level.rows, candidates[i])->total += climbers[i].weight;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct climber climber = climbers[i];
        bool goes_on = call_node_at(level.rows, candidates[i])->total >= least;
        if (goes_on) {
            climber.node = add_call(nodes, profile, climber.node, climber.stack);
            climber.stack = profile_stack_at(profile, climber.stack)->parent;
        }
        if (goes_on && climber.stack != PROFILE_NONE)
            climbers[kept++] = climber;
        else
            call_node_at(nodes->rows, climber.node)->self += climber.weight;
    }
    row_index_clear(&level);
    g_array_unref(level.rows);
    return kept;
}

/* Level by level: the whole inverted tree has a node for nearly every frame of every stack. */
GArray *call_tree_create_inverted(const struct profile *profile, const double *stack_weights,
                                  double least)
{
    g_autofree struct climber *climbers = g_new(struct climber, profile->stacks->len + 1);
    size_t count = 0;
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (stack_weights[stack] != 0)
            climbers[count++] = (struct climber){stack, CALL_TREE_ROOT, stack_weights[stack]};
    }
    struct row_index nodes = create_nodes();
    while (count)
        count = climb(&nodes, profile, climbers, count, least);
    return finish_tree(&nodes);
}
