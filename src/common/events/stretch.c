#include "common/events/stretch.h"

#include <glib.h>
#include <string.h>

struct wait *wait_create(const struct event_wait *seen, struct stack *stack)
{
    struct wait *wait = g_malloc(sizeof *wait + seen->object_count * sizeof *wait->objects);
    *wait = (struct wait){1, stack, .seen = *seen};
    wait->seen.snapshot = NULL;
    wait->seen.call = NULL;
    wait->seen.objects = wait->objects;
    for (unsigned i = 0; i < seen->object_count; i++) {
        wait->objects[i] = seen->objects[i];
        wait->objects[i].name = g_strdup(seen->objects[i].name);
    }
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
    for (unsigned i = 0; i < wait->seen.object_count; i++)
        g_free((char *)wait->objects[i].name);
    g_free(wait);
}

bool wait_is_stop(const struct wait *wait)
{
    return wait->seen.kind == WAIT_STOPPED || wait->seen.kind == WAIT_TRACED;
}
