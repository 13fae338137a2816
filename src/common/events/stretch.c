#include "common/events/stretch.h"

#include <glib.h>
#include <string.h>

struct wait *wait_create(const struct event_wait *seen, struct stack *stack)
{
    struct wait *wait = g_new(struct wait, 1);
    *wait = (struct wait){
        .references = 1,
        .kind = seen->kind,
        .stack = stack,
        .call = g_strdup(seen->call),
        .object = g_strdup(seen->object),
        .holder_tid = seen->holder_tid,
    };
    return wait;
}

struct wait *wait_ref(struct wait *wait)
{
    if (wait)
        wait->references++;
    return wait;
}

void wait_unref(struct wait *wait)
{
    if (!wait || --wait->references)
        return;
    stack_unref(wait->stack);
    g_free(wait->call);
    g_free(wait->object);
    g_free(wait);
}

bool wait_is_stop(const struct wait *wait)
{
    return wait->kind == WAIT_STOPPED || wait->kind == WAIT_TRACED;
}

static bool same_frames(const struct stack *a, const struct stack *b)
{
    if (!a || !b || a->depth != b->depth)
        return a == b;
    for (uint32_t i = 0; i < a->depth; i++) {
        if (!frame_equal(&a->frames[i], &b->frames[i]))
            return false;
    }
    return true;
}

bool wait_equal(const struct wait *a, const struct wait *b)
{
    return a->kind == b->kind && !strcmp(a->call, b->call) && !strcmp(a->object, b->object) &&
           same_frames(a->stack, b->stack);
}
