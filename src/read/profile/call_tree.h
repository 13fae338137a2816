/* Stacks merged by the names of functions and libraries, with the time in and under each call. */
#pragma once

#include "read/profile/profile.h"

#define CALL_TREE_ROOT 0

struct call_node {
    const char *name, *library; /* the root has neither */
    uint32_t parent;            /* a smaller index */
    uint32_t frame; /* one of those merged here; PROFILE_NONE for the root, a process or a thread */
    double self, total;
    uint32_t first_child, next_sibling; /* largest first; PROFILE_NONE at the end */
};

#define call_node_at(tree, i) (&g_array_index(tree, struct call_node, i))

/* What stands between the root and the stacks. */
enum call_tree_top {
    TOP_PROGRAM, /* the process's name without host and rank, if the profile has several */
    TOP_THREAD,  /* the process's name, then the thread's if that is another */
};

/* A stack that no sample need have, such as a marker's. */
struct loose_stack {
    const struct profile_thread *thread;
    uint32_t stack;
    uint32_t node; /* the result */
};

/*
 * An array of struct call_node. `sample_nodes`, unless NULL, gets an array of uint32_t appended
 * for each thread: the node of each of its samples. `loose_stacks`, unless NULL, get theirs too.
 */
GArray *call_tree_create(const struct profile *profile, enum call_tree_top top,
                         GPtrArray *sample_nodes, GArray *loose_stacks);

/*
 * These two leave out the calls whose total is under `least`, and count their time as their
 * parent's own. That is far less work than the whole tree.
 */
/* With TOP_PROGRAM, of each stack's share of its time, from 0 to 1; or of all, for NULL. */
GArray *call_tree_create_partial(const struct profile *profile, const double *shares, double least);
GArray *call_tree_create_inverted(const struct profile *profile, const double *stack_weights,
                                  double least);

/* A copy in which each hidden node's time and calls are its parent's. The root cannot be hidden. */
GArray *call_tree_without(const GArray *tree, const bool *is_hidden);
