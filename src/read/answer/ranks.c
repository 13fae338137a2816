#include "read/answer/ranks.h"

#include <math.h>

#include "read/answer/grouping.h"
#include "read/profile/totals.h"

/* The standard reserves both prefixes; Fortran's symbols have them in lower case. */
static bool is_mpi_call(const char *name)
{
    return !g_ascii_strncasecmp(name, "MPI_", 4) || !g_ascii_strncasecmp(name, "PMPI_", 5);
}

static bool *find_mpi_stacks(const struct profile *profile)
{
    bool *is_in_mpi = g_new0(bool, profile->stacks->len + 1);
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        uint32_t parent = profile_stack_at(profile, stack)->parent;
        is_in_mpi[stack] = (parent != PROFILE_NONE && is_in_mpi[parent]) ||
                           is_mpi_call(profile_leaf_function(profile, stack)->name);
    }
    return is_in_mpi;
}

static void add_thread(struct rank_times *rank, const struct profile *profile,
                       const struct profile_thread *thread, const bool *is_in_mpi)
{
    double in_mpi = 0;
    FOR_EACH(const struct profile_sample, sample, thread->samples) {
        in_mpi += is_in_mpi[sample->stack] ? sample->weight : 0;
        rank->cpu += sample_cpu_time(profile, sample);
    }
    rank->in_mpi = fmax(rank->in_mpi, in_mpi);
    rank->life.start = fmin(rank->life.start, fmax(thread->start, profile->meta.start));
    rank->life.end = fmax(rank->life.end, fmin(thread->end, profile->meta.end));
    rank->outside_mpi = fmax(rank->life.end - rank->life.start - rank->in_mpi, 0);
}

GArray *rank_times(const struct profile *profile)
{
    struct grouping ranks = grouping_create(sizeof(struct rank_times));
    g_autofree bool *is_in_mpi = NULL;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        const struct profile_process *process = profile_process_at(profile, thread->process);
        if (isnan(process->rank))
            continue;
        is_in_mpi = is_in_mpi ?: find_mpi_stacks(profile);
        unsigned count = ranks.rows->len;
        struct rank_times *rank =
            grouping_row(&ranks, llrint(process->rank), (uintptr_t)process->host);
        if (ranks.rows->len > count)
            *rank = (struct rank_times){process->rank, process->host, {NAN, NAN}};
        add_thread(rank, profile, thread, is_in_mpi);
    }
    return LARGEST_FIRST(grouping_finish(&ranks), struct rank_times, outside_mpi);
}
