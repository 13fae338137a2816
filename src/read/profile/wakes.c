#include "read/profile/wakes.h"

#include <math.h>

static const char *const kind_names[WAKE_KIND_COUNT] = {
    [WAKE_OTHER] = "other",         [WAKE_START] = "start",         [WAKE_EXIT] = "exit",
    [WAKE_JOIN] = "join",           [WAKE_PIPE] = "pipe",           [WAKE_SOCKET] = "socket",
    [WAKE_MUTEX] = "mutex",         [WAKE_CONDITION] = "condition", [WAKE_SEMAPHORE] = "semaphore",
    [WAKE_FUTEX] = "futex",         [WAKE_EVENTFD] = "eventfd",     [WAKE_SIGNAL] = "signal",
    [WAKE_FILE_LOCK] = "file lock", [WAKE_TIMEOUT] = "timeout",     [WAKE_DISK] = "disk",
};

void profile_add_wake(struct profile *profile, uint32_t thread, struct profile_wake wake)
{
    if (wake.waker != PROFILE_NONE)
        wake.waker_tid = profile_thread_at(profile, wake.waker)->tid;
    thread_append_wake(profile, thread, wake);
}

void thread_append_wake(struct profile *profile, uint32_t thread, struct profile_wake wake)
{
    wake.object = profile_intern(profile, wake.object);
    GArray **wakes = &profile_thread_at(profile, thread)->wakes;
    if (!*wakes)
        *wakes = g_array_new(false, false, sizeof wake);
    g_array_append_val(*wakes, wake);
}

static int compare_ends(const void *left, const void *right)
{
    const struct profile_wake *a = left, *b = right;
    return a->end != b->end ? (a->end > b->end) - (a->end < b->end)
                            : (a->start > b->start) - (a->start < b->start);
}

void profile_settle_wakes(struct profile *profile)
{
    FOR_EACH(struct profile_thread, thread, profile->threads) {
        if (!thread->wakes)
            continue;
        g_array_sort(thread->wakes, compare_ends);
        double limit = INFINITY;
        for (size_t i = thread->wakes->len; i-- > 0;) {
            struct profile_wake *wake = &g_array_index(thread->wakes, struct profile_wake, i);
            wake->end = fmin(wake->end, limit);
            wake->time = fmin(wake->time, wake->end);
            limit = wake->start = fmin(wake->start, wake->end);
        }
    }
}

const struct profile_wake *thread_wake_before(const struct profile_thread *thread, double time)
{
    size_t low = 0, high = thread->wakes ? thread->wakes->len : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (g_array_index(thread->wakes, struct profile_wake, middle).start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &g_array_index(thread->wakes, struct profile_wake, low - 1) : NULL;
}

const struct profile_wake *thread_wake_into(const struct profile_thread *thread,
                                            struct profile_range leg)
{
    const struct profile_wake *wake = thread_wake_before(thread, leg.start + ROUNDING_MS);
    /* The leg may begin with a wait of its own. */
    if (wake && wake->start > leg.start - ROUNDING_MS && wake->end > leg.start + ROUNDING_MS &&
        wake != (void *)thread->wakes->data)
        wake--;
    return wake && wake->waker_tid && wake->end >= leg.start - ROUNDING_MS ? wake : NULL;
}

const struct profile_wake *marker_wake(const struct profile *profile,
                                       const struct profile_thread *thread,
                                       const struct profile_marker *marker)
{
    if (marker->schema >= profile->schemas->len ||
        !g_str_equal(profile_schema_at(profile, marker->schema)->name, WAIT_SCHEMA))
        return NULL;
    double middle = (marker->start + marker->end) / 2;
    const struct profile_wake *wake = thread_wake_before(thread, middle);
    return wake && wake->end >= middle ? wake : NULL;
}

bool wake_is_explained(const struct profile_wake *wake)
{
    return wake->waker_tid || wake->kind == WAKE_TIMEOUT || wake->kind == WAKE_DISK;
}

const char *wake_kind_name(enum wake_kind kind)
{
    return kind_names[kind];
}

enum wake_kind wake_kind_of_name(const char *name)
{
    for (int kind = 0; kind < WAKE_KIND_COUNT; kind++) {
        if (g_strcmp0(name, kind_names[kind]) == 0)
            return kind;
    }
    return WAKE_OTHER;
}
