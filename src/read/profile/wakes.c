#include "read/profile/wakes.h"

#include <math.h>

const char *const wake_kind_names[] = {"other",   "start",   "exit",      "join",      "pipe",
                                       "socket",  "mutex",   "condition", "semaphore", "futex",
                                       "barrier", "eventfd", "signal",    "file lock", "timeout",
                                       "disk",    "quit",    NULL};
const char *const wait_request_names[] = {"unknown", "read",  "write",  "disk",  "poll", "accept",
                                          "connect", "sleep", "child",  "spawn", "join", "lock",
                                          "gil",     "futex", "signal", NULL};
const char *const object_kind_names[] = {"unknown", "file",      "file lock",  "pipe",   "socket",
                                         "eventfd", "epoll",     "descriptor", "futex",  "mutex",
                                         "rwlock",  "condition", "semaphore",  "thread", "child",
                                         "signal",  "time",      "barrier",    NULL};
const char *const wait_ending_names[] = {"unseen", "object", "timeout", "signal", "hangup", NULL};
const char *const wake_evidence_names[] = {"none", "result", "touch", "inferred", NULL};

G_STATIC_ASSERT(G_N_ELEMENTS(wake_kind_names) == WAKE_KIND_COUNT + 1 &&
                G_N_ELEMENTS(wait_request_names) == REQUEST_COUNT + 1 &&
                G_N_ELEMENTS(object_kind_names) == OBJECT_KIND_COUNT + 1 &&
                G_N_ELEMENTS(wake_evidence_names) == EVIDENCE_COUNT + 1);

unsigned value_of_name(const char *const *names, const char *name)
{
    for (unsigned value = 0; name && names[value]; value++) {
        if (g_str_equal(name, names[value]))
            return value;
    }
    return 0;
}

void profile_add_wake(struct profile *profile, uint32_t thread, struct profile_wake wake)
{
    if (wake.waker != PROFILE_NONE)
        wake.waker_tid = profile_thread_at(profile, wake.waker)->tid;
    thread_append_wake(profile, thread, wake);
}

void thread_append_wake(struct profile *profile, uint32_t thread, struct profile_wake wake)
{
    wake.object = profile_intern(profile, wake.object);
    wake.symbol = profile_intern(profile, wake.symbol);
    wake.call = profile_intern(profile, wake.call);
    Column **wakes = &profile_thread_at(profile, thread)->wakes;
    if (!*wakes)
        *wakes = column_of(struct profile_wake);
    column_append(*wakes, &wake);
}

void wake_renumber(struct profile_wake *wake, const uint32_t *places)
{
    wake->waker = wake->waker == PROFILE_NONE ? PROFILE_NONE : places[wake->waker];
    wake->peer = wake->peer == PROFILE_NONE ? PROFILE_NONE : places[wake->peer];
}

static void join_open_waits(Column *wakes)
{
    struct profile_wake *rows = (void *)wakes->data;
    size_t kept = 0;
    FOR_EACH_INDEX(i, wakes) {
        struct profile_wake wake = rows[i];
        if (kept && rows[kept - 1].is_open && wake.start <= rows[kept - 1].end + ROUNDING_MS)
            wake.start = rows[--kept].start;
        rows[kept++] = wake;
    }
    wakes->len = kept;
}

DEFINE_ORDER(compare_ends, struct profile_wake,
             COMPARE(a->end, b->end) ?: COMPARE(a->start, b->start))

void profile_settle_wakes(struct profile *profile)
{
    FOR_EACH(struct profile_thread, thread, profile->threads) {
        if (!thread->wakes)
            continue;
        column_sort(thread->wakes, compare_ends);
        double limit = INFINITY;
        for (size_t i = thread->wakes->len; i-- > 0; scratch_pass(i, sizeof(struct profile_wake))) {
            struct profile_wake *wake = thread_wake_at(thread, i);
            wake->end = fmin(wake->end, limit);
            wake->time = fmin(wake->time, wake->end);
            limit = wake->start = fmin(wake->start, wake->end);
        }
        join_open_waits(thread->wakes);
    }
}

const struct profile_wake *thread_wake_before(const struct profile_thread *thread, double time)
{
    size_t count =
        COUNT_WHILE(i, thread_wake_count(thread), thread_wake_at(thread, i)->start < time);
    return count ? thread_wake_at(thread, count - 1) : NULL;
}

const struct profile_wake *thread_wake_into(const struct profile_thread *thread,
                                            struct profile_range leg)
{
    const struct profile_wake *wake = thread_wake_before(thread, leg.start + ROUNDING_MS);
    /* The leg may begin with a wait of its own. */
    if (wake && wake->start > leg.start - ROUNDING_MS && wake->end > leg.start + ROUNDING_MS &&
        wake != (void *)thread->wakes->data)
        wake--;
    /* Nor does an edge that did not block hide the wait just before it. */
    while (wake && !wake_has_blocked(wake) && wake != (void *)thread->wakes->data &&
           wake[-1].end >= leg.start - ROUNDING_MS)
        wake--;
    return wake && wake->waker_tid && wake->end >= leg.start - ROUNDING_MS ? wake : NULL;
}
