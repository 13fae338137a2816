#include "record/ledger/axis.h"

#include "common/base/clock.h"

/* Samples are spaced irregularly where threads migrate or switch often. */
#define GENEROUS_PERIODS 4

static struct mark *mark_at(const struct axis *axis, unsigned index)
{
    return &g_array_index(axis->marks, struct mark, index);
}

static void mark_clear(void *mark)
{
    stack_unref(((struct mark *)mark)->stack);
    wait_unref(((struct mark *)mark)->stop);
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

const struct mark *axis_unplaced(const struct axis *axis)
{
    return axis->marks && axis->placed < axis->marks->len ? mark_at(axis, axis->placed) : NULL;
}

void axis_place(struct axis *axis, uint64_t position)
{
    if (axis->placed)
        position = MAX(position, mark_at(axis, axis->placed - 1)->position);
    mark_at(axis, axis->placed++)->position = position;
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
    while (axis->passed < axis->placed && mark_at(axis, axis->passed)->position <= position)
        axis->passed++;
    *before = axis->passed ? mark_at(axis, axis->passed - 1) : NULL;
    *after = axis->passed < axis->placed ? mark_at(axis, axis->passed) : NULL;
}

static uint64_t reach_of(const struct mark *mark, enum reach reach)
{
    return reach == REACH_STRICT ? mark->period / 2 : mark->period * GENEROUS_PERIODS;
}

struct share axis_share(struct axis *axis, uint64_t position, enum reach reach)
{
    const struct mark *before, *after;
    find_neighbours(axis, position, &before, &after);

    uint64_t after_was_due = after ? excess(after->position, after->lateness) : UINT64_MAX;
    if (after && position >= after_was_due)
        return (struct share){after->knows_lateness ? after : NULL, after->position,
                              !after->knows_lateness};

    uint64_t before_ends = before ? before->position + reach_of(before, reach) : 0;
    uint64_t after_begins = after ? excess(after_was_due, reach_of(after, reach)) : UINT64_MAX;
    if (before && after) {
        uint64_t middle = before->position + (after_was_due - before->position) / 2;
        bool none_missed = excess(after_begins, before_ends) < after->period / 2;
        before_ends = none_missed ? middle : MIN(before_ends, middle);
        after_begins = none_missed ? middle : MAX(after_begins, middle);
    }
    if (position < before_ends)
        return (struct share){before, before_ends};
    if (position < after_begins || !after)
        return (struct share){NULL, after_begins};
    return (struct share){after, after_was_due};
}

const struct mark *axis_nearest(struct axis *axis, uint64_t position)
{
    const struct mark *before, *after;
    find_neighbours(axis, position, &before, &after);
    if (!before || !after)
        return before ? before : after;
    return position - before->position <= after->position - position ? before : after;
}

const struct mark *axis_latest(struct axis *axis, uint64_t position)
{
    const struct mark *before, *after;
    find_neighbours(axis, position, &before, &after);
    bool is_in_reach = before && position - before->position <= reach_of(before, REACH_GENEROUS);
    return is_in_reach ? before : axis_nearest(axis, position);
}

void axis_trim(struct axis *axis, uint64_t position)
{
    const struct mark *before, *after;
    find_neighbours(axis, position, &before, &after);
    if (axis->passed > 1) {
        g_array_remove_range(axis->marks, 0, axis->passed - 1);
        axis->placed -= axis->passed - 1;
        axis->passed = 1;
    }
}
