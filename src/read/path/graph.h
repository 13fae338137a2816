/*
 * What each thread's progress hung on. The table of wakes says who ended a wait; the graph says
 * what that means, for the critical path and the replay alike.
 */
#pragma once

#include "read/path/edge.h"

typedef struct graph {
    const struct profile *profile;
    Column *edges;       /* by thread and time; births are not among them */
    Column *first_edges; /* uint32_t by thread, and one more */
} Graph;

struct graph graph_create(const struct profile *profile);
void graph_clear(struct graph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Graph, graph_clear)

#define graph_edge_at(graph, index) (&g_array_index((graph)->edges, struct edge, index))
#define graph_first_edge(graph, thread) g_array_index((graph)->first_edges, uint32_t, thread)

/* The thread's last edge that starts before `time`, which may be over by then; or NULL. */
const struct edge *graph_edge_before(const struct graph *graph, uint32_t thread, double time);
