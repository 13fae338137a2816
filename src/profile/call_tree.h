/* Stacks merged by function name, with the time in and under each call. */
#pragma once

#include "profile/profile.h"

#define CALL_TREE_ROOT 0

struct call_node {
    const char *name; /* interned; NULL at the root */
    double self, total;
    uint32_t frame; /* one of those merged here; PROFILE_NONE for the root, a process or a thread */
    uint32_t parent;                    /* a smaller index */
    uint32_t first_child, next_sibling; /* largest first; PROFILE_NONE at the end */
};

#define call_node_at(tree, i) (&g_array_index(tree, struct call_node, i))

/* Each of these returns an array of struct call_node. */

/* All threads together. `stack_nodes`, unless NULL, gets the node of each stack that has weight. */
GArray *call_tree_create(const struct profile *profile, const double *stack_weights,
                         uint32_t *stack_nodes);

/* Each stack under its process's name, and under its thread's if that is another. */
GArray *call_tree_create_by_thread(const struct profile *profile);

/* From the leaves to their callers, without the nodes whose total is under `least`. */
GArray *call_tree_create_inverted(const struct profile *profile, const double *stack_weights,
                                  double least);
