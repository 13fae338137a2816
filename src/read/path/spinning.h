/* OpenMP and MPI wait at a barrier by spinning, which only the library of a stack's leaf shows. */
#pragma once

#include "read/path/edge.h"

/* Appends an edge for each run of such samples, from a thread of the team that was still at work.
 */
void add_spinning_edges(const struct profile *profile, Column *edges);
