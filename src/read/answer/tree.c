#include "read/answer/tree.h"

#include <math.h>

#include "read/profile/scripts.h"

/* What lies around a node. */
struct place {
    bool is_above_script, is_below_script, is_in_wait, is_in_kernel, is_past_start;
};

static const struct profile_frame *frame_of(const Answer *answer, const struct call_node *node)
{
    return node->frame == PROFILE_NONE ? NULL : profile_frame_at(answer->profile, node->frame);
}

static bool is_script(const Answer *answer, const struct call_node *node)
{
    return frame_of(answer, node) && frame_is_script(answer->profile, frame_of(answer, node));
}

/* The libraries that call scripts. As in the tables, Firefox's engine does not count as one. */
static GHashTable *find_runtimes(const Answer *answer, const GArray *tree, struct place *places)
{
    GHashTable *runtimes = g_hash_table_new(NULL, NULL);
    for (uint32_t i = tree->len; answer->profile->meta.has_states && i-- > 1;) {
        const struct call_node *node = call_node_at(tree, i);
        const struct call_node *caller = call_node_at(tree, node->parent);
        places[node->parent].is_above_script |=
            places[i].is_above_script || is_script(answer, node);
        if (is_script(answer, node) && caller->library)
            g_hash_table_add(runtimes, (char *)caller->library);
    }
    return runtimes;
}

static bool starts_thread(const Answer *answer, const GArray *tree, const struct call_node *node,
                          double least)
{
    /* In a stripped program, the entry point has no name. */
    return node->first_child != PROFILE_NONE && node->self <= least &&
           (frame_traits(&answer->attribution, node->frame).is_start_up ||
            g_str_has_prefix(call_node_at(tree, node->first_child)->name, "__libc_start_main"));
}

static GArray *abridge(const Answer *answer, const GArray *tree, bool hides_kernel, double least)
{
    g_autofree struct place *places = g_new0(struct place, tree->len);
    g_autofree bool *is_hidden = g_new0(bool, tree->len);
    g_autoptr(GHashTable) runtimes = find_runtimes(answer, tree, places);
    for (uint32_t i = 1; i < tree->len; i++) {
        const struct call_node *node = call_node_at(tree, i);
        const struct profile_frame *frame = frame_of(answer, node);
        if (!frame)
            continue;
        const struct place *above = &places[node->parent];
        struct function_traits traits = frame_traits(&answer->attribution, node->frame);
        bool is_native = node->library && frame->category != CATEGORY_KERNEL;
        bool is_wait = is_native && frame->category != CATEGORY_PROGRAM &&
                       (traits.is_system_call || traits.purpose == PURPOSE_LOCK);
        bool is_runtime = g_hash_table_contains(runtimes, node->library) && !is_wait &&
                          (places[i].is_above_script || above->is_below_script);
        is_hidden[i] = is_runtime || traits.is_loader || (above->is_in_wait && is_native) ||
                       above->is_in_kernel ||
                       (!above->is_past_start && starts_thread(answer, tree, node, least));
        places[i] =
            (struct place){.is_below_script = above->is_below_script || is_script(answer, node),
                           .is_in_wait = above->is_in_wait || is_wait,
                           .is_in_kernel = above->is_in_kernel ||
                                           (hides_kernel && g_str_equal(node->name, FRAME_KERNEL)),
                           .is_past_start = above->is_past_start || !is_hidden[i]};
    }
    return call_tree_without(tree, is_hidden);
}

GArray *answer_call_tree(const struct answer *answer, struct tree_request request, double *least)
{
    const struct profile *profile = answer->profile;
    const struct waiting *waiting = &answer->waiting;
    double apart = request.is_abridged ? waiting_time_apart(waiting) : 0;
    *least = fmax(profile_whole_weight(profile, answer->weights) - apart, 0) * request.least_share;
    /* By stack: what is kept of it, as a time for the inverted tree and as a share otherwise. */
    g_autofree double *kept = apart > 0 ? g_new(double, profile->stacks->len + 1) : NULL;
    for (uint32_t i = 0; kept && i < profile->stacks->len; i++) {
        bool is_whole = waiting->weights[ROLE_IDLE][i] + waiting->weights[ROLE_PARENT][i] == 0;
        double share = is_whole ? 1 : waiting->weights[ROLE_HELD_UP][i] / answer->weights[i];
        kept[i] = request.is_inverted ? share * answer->weights[i] : share;
    }
    if (request.is_inverted)
        return call_tree_create_inverted(profile, kept ?: answer->weights, *least);
    g_autoptr(GArray) tree = call_tree_create_partial(profile, kept, *least);
    return request.is_abridged ? abridge(answer, tree, request.hides_kernel, *least)
                               : g_steal_pointer(&tree);
}
