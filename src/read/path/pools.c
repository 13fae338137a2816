#include "read/path/pools.h"

#include <math.h>

#include "common/base/order.h"
#include "read/path/lives.h"

/* Each of a pool works for at least this share of the busiest one's time, and lives beside it. */
#define LIKENESS 0.9
/* One that works for less of its life is held up by something else than its work. */
#define LEAST_BUSY_SHARE 0.75

struct member {
    uint32_t creator, thread;
    const char *command;
    double work;
};

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return COMPARE(a->creator, b->creator)
               ?: COMPARE((uintptr_t)a->command, (uintptr_t)b->command)
               ?: COMPARE(b->work, a->work);
}

static bool is_like(const struct profile *profile, const struct member *first,
                    const struct member *other)
{
    const struct profile_thread *a = profile_thread_at(profile, first->thread),
                                *b = profile_thread_at(profile, other->thread);
    double together = fmin(thread_death(profile, a), thread_death(profile, b)) -
                      fmax(thread_birth(profile, a), thread_birth(profile, b));
    return first->creator == other->creator && first->command == other->command &&
           fmin(other->work, together) >= LIKENESS * first->work;
}

uint32_t *find_pools(const struct profile *profile, const struct build *build, const double *work)
{
    uint32_t *pools = g_new(uint32_t, profile->threads->len + 1);
    g_autoptr(Column) members = column_of(struct member);
    FOR_EACH_INDEX(i, profile->threads) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        pools[i] = i;
        bool is_job = build && thread->is_main && build->job_of[thread->process] != PROFILE_NONE;
        bool is_busy =
            work[i] >= LEAST_BUSY_SHARE * profile_lifetime(profile, thread->start, thread->end);
        if (thread_creator(thread) != PROFILE_NONE && is_busy && !is_job)
            column_append(members,
                          &(struct member){thread_creator(thread), i,
                                           profile_process_at(profile, thread->process)->command,
                                           work[i]});
    }
    column_sort(members, compare_members);
    const struct member *first = NULL;
    FOR_EACH(const struct member, member, members) {
        first = first && is_like(profile, first, member) ? first : member;
        pools[member->thread] = first->thread;
    }
    return pools;
}
