#include "record/ledger/habit.h"

#include <glib.h>

#include "record/ledger/thresholds.h"

#define FADING (15.0F / 16)
/* More than one, however little it has faded. */
#define FEWEST_MISTAKES 1.5F

/* Any two samples differ in their leaves. */
static bool differ_in_a_caller(const struct stack *a, const struct stack *b)
{
    return stack_shared_depth(a, b) + 1 < MIN(a->depth, b->depth);
}

/* Whether it takes the same turn as `like`, where that parts from `unlike`. */
static bool sides_with(const struct stack *stack, const struct stack *like,
                       const struct stack *unlike)
{
    return stack_shared_depth(stack, like) > stack_shared_depth(like, unlike);
}

static bool prevails(const struct habit *habit, uint64_t position)
{
    return habit->mistakes > habit->chances / 2 && position < habit->seen_at + HABIT_MEMORY;
}

static bool is_established(const struct habit *habit, uint64_t position)
{
    return prevails(habit, position) && habit->mistakes >= FEWEST_MISTAKES;
}

void habit_deinit(struct habit *habit)
{
    stack_unref(habit->nearest);
    stack_unref(habit->seen);
}

void habit_note(struct habit *habit, uint64_t position, struct stack *nearest, struct stack *seen)
{
    if (!nearest)
        return;
    if (prevails(habit, position) && sides_with(nearest, habit->nearest, habit->seen)) {
        habit->chances = habit->chances * FADING + 1;
        habit->mistakes = habit->mistakes * FADING + sides_with(seen, habit->seen, habit->nearest);
        habit->seen_at = position;
    } else if (!is_established(habit, position) && differ_in_a_caller(nearest, seen)) {
        habit_deinit(habit);
        *habit = (struct habit){stack_ref(nearest), stack_ref(seen), 1, 1, .seen_at = position};
    }
}

struct stack *habit_correct(struct habit *habit, uint64_t position, struct stack *nearest)
{
    if (!nearest || !is_established(habit, position) ||
        !sides_with(nearest, habit->nearest, habit->seen))
        return nearest;
    habit->credit += habit->mistakes / habit->chances;
    if (habit->credit < 1)
        return nearest;
    habit->credit--;
    return habit->seen;
}
