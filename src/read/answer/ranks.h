/*
 * Which rank of a parallel job the others wait for. Ranks end together and spin while they wait, so
 * neither wall nor CPU time tells: the slowest is the one with the most time outside MPI calls.
 */
#pragma once

#include "read/profile/profile.h"

struct rank_times {
    double rank;
    const char *host;
    struct profile_range life; /* of all its processes */
    double cpu;
    double in_mpi; /* of the thread that has the most */
    double outside_mpi;
};

/* struct rank_times, slowest first. Empty unless the profile is a merged one with ranks. */
GArray *rank_times(const struct profile *profile);
