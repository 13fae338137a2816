#include "record/ledger/axis.h"

#include "common/base/clock.h"

/* Samples are spaced irregularly where threads migrate or switch often. */
#define GENEROUS_PERIODS 4
#define SPARSE_SPACINGS 2.5
/* A place makes up one part in this many of its distance from the position, and is never further.
 */
#define FOLLOWING 8
#define MOST_PACES_ASTRAY 3

static struct mark *mark_at(const struct axis *axis, unsigned index)
{
    return &g_array_index(axis->marks, struct mark, index);
}

static void mark_clear(void *mark)
{
    stack_unref(((struct mark *)mark)->stack);
    wait_unref(((struct mark *)mark)->wait);
}

void axis_deinit(struct axis *axis)
{
    g_clear_pointer(&axis->marks, g_array_unref);
}

void axis_add(struct axis *axis, struct mark mark)
{
    if (!axis->marks) {
        axis->marks = g_array_new(false, false, sizeof mark);
        g_array_set_clear_func(axis->marks, mark_clear);
    }
    g_array_append_val(axis->marks, mark);
}

void axis_drop_since(struct axis *axis, uint64_t time)
{
    while (axis_unplaced(axis) && mark_at(axis, axis->marks->len - 1)->time > time)
        g_array_set_size(axis->marks, axis->marks->len - 1);
}

const struct mark *axis_unplaced(const struct axis *axis)
{
    return axis->marks && axis->placed < axis->marks->len ? mark_at(axis, axis->placed) : NULL;
}

static uint64_t even_place(const struct mark *previous, const struct mark *mark)
{
    double pace = (double)(previous->pace + mark->pace) / 2, expected = previous->place + pace;
    double position = mark->position, limit = MOST_PACES_ASTRAY * pace;
    if (!previous->pace || !mark->pace || mark->lateness ||
        position - previous->position > 2 * GENEROUS_PERIODS * pace)
        return mark->position;
    return CLAMP(expected + (position - expected) / FOLLOWING, MAX(position - limit, 0),
                 position + limit);
}

void axis_place(struct axis *axis, uint64_t position)
{
    struct mark *mark = mark_at(axis, axis->placed);
    mark->position = mark->place = position;
    if (axis->placed++) {
        mark->position = MAX(position, mark[-1].position);
        mark->place = MAX(even_place(mark - 1, mark), mark[-1].place);
    }
}

bool axis_has_observations(const struct axis *axis)
{
    for (unsigned i = 0; i < axis->placed; i++) {
        if (!mark_at(axis, i)->fence)
            return true;
    }
    return false;
}

uint64_t axis_coverage(const struct axis *axis, uint64_t from, uint64_t to)
{
    uint64_t coverage = 0;
    for (unsigned i = 0; i < axis->placed; i++) {
        const struct mark *mark = mark_at(axis, i);
        if (mark->position >= from && mark->position < to)
            coverage += mark->period;
        if (mark->knows_lateness)
            coverage +=
                excess(MIN(mark->position, to), MAX(excess(mark->position, mark->lateness), from));
    }
    return coverage;
}

static void find_neighbours(struct axis *axis, uint64_t position, const struct mark **before,
                            const struct mark **after)
{
    while (axis->passed < axis->placed && mark_at(axis, axis->passed)->place <= position)
        axis->passed++;
    *before = axis->passed ? mark_at(axis, axis->passed - 1) : NULL;
    *after = axis->passed < axis->placed ? mark_at(axis, axis->passed) : NULL;
}

static uint64_t reach_of(const struct mark *mark, enum reach reach)
{
    return reach == REACH_STRICT ? mark->period / 2 : mark->period * GENEROUS_PERIODS;
}

static const char *unsampled_before_exec(const struct axis *axis)
{
    for (unsigned i = axis->passed; axis->marks && i < axis->marks->len; i++) {
        if (mark_at(axis, i)->fence == FENCE_EXEC)
            return mark_at(axis, i)->unsampled;
    }
    return NULL;
}

struct share axis_share(struct axis *axis, uint64_t position, enum reach reach)
{
    const struct mark *before, *after;
    find_neighbours(axis, position, &before, &after);

    if (after && after->fence == FENCE_RUNTIME_STARTS && (!before || before->fence))
        return (struct share){NULL, after->place, .precedes_runtime = true};
    uint64_t after_was_due = after ? excess(after->place, after->lateness) : UINT64_MAX;
    if (after && position >= after_was_due)
        return (struct share){after->knows_lateness ? after : NULL, after->place,
                              .is_held_back = !after->knows_lateness};

    uint64_t before_ends = before ? before->place + reach_of(before, reach) : 0;
    uint64_t after_begins = after ? excess(after_was_due, reach_of(after, reach)) : UINT64_MAX;
    if (before && after) {
        double part =
            before->pace && after->pace ? (double)before->pace / (before->pace + after->pace) : 0.5;
        part = before->fence ? 0 : after->fence ? 1 : part;
        uint64_t middle = before->place + (uint64_t)(part * (after_was_due - before->place));
        bool none_missed = excess(after_begins, before_ends) < after->period / 2;
        before_ends = none_missed ? middle : MIN(before_ends, middle);
        after_begins = none_missed ? middle : MAX(after_begins, middle);
    }
    bool is_sparse = before && after && before->spacing && after->spacing &&
                     after_was_due - before->place > SPARSE_SPACINGS * after->spacing;
    if (position < before_ends)
        return (struct share){before, before_ends, is_sparse};
    if (position < after_begins || !after)
        return (struct share){NULL, after_begins, .unsampled = unsampled_before_exec(axis)};
    return (struct share){after, after_was_due, is_sparse};
}

void axis_trim(struct axis *axis, uint64_t position)
{
    const struct mark *before, *after;
    find_neighbours(axis, position, &before, &after);
    unsigned count = excess(axis->passed, 1);
    if (count) {
        g_array_remove_range(axis->marks, 0, count);
        axis->placed -= count;
        axis->passed -= count;
    }
}
