/* Stretches as the profile's samples, with markers for the long waits. */
#include "read/history_decoder/own_marker.h"
#include "read/profile_builder/consumers.h"

/* A long stretch is cut at these many points of the profile, so that any selection is near right.
 */
#define GRID_ROWS 100

static const struct fixed_schema wait_schema = {"Wait",
                                                "{marker.data.call} {marker.data.object}",
                                                DISPLAY_CHART | DISPLAY_TABLE,
                                                {{"kind", "Kind"},
                                                 {"call", "System call"},
                                                 {"object", "Waiting for"},
                                                 {"symbol", "Its symbol"},
                                                 {"holder", "Held at first by"},
                                                 {"peer", "At the other end"}}};

static void add_rows(struct past *past, const struct past_thread *thread,
                     const struct past_stretch *stretch)
{
    GArray *rows = profile_thread_at(past->profile, thread->index)->samples;
    uint64_t cell = MAX((past->end - past->begin) / GRID_ROWS, MILLISECOND);
    for (uint64_t start = stretch->start, end; start < stretch->end; start = end) {
        end = stretch->end;
        if (end - start > 2 * cell)
            end = start + cell - (start - past->begin) % cell;
        double weight = (double)(end - start) / MILLISECOND;
        struct profile_sample row = {past_time(past, start), weight,
                                     stretch->activity == ACTIVITY_RUNNING ? weight : 0,
                                     stretch->stack};
        g_array_append_val(rows, row);
    }
}

static void add_wait_marker(struct past *past, const struct past_thread *thread,
                            const struct past_stretch *stretch)
{
    const struct past_wait *wait = &stretch->wait;
    bool is_disk = wait->kind == WAIT_DISK;
    if (stretch->end - stretch->start < LONG_WAIT || stretch->is_likeness)
        return;
    bool is_channel = wait->object_kind == OBJECT_PIPE || wait->object_kind == OBJECT_SOCKET;
    const char *kind = is_disk ? "disk" : wait->kind == WAIT_LOCK ? "lock" : "sleep";
    struct own_marker marker = {
        is_disk ? "Disk wait" : "Wait",
        &wait_schema,
        CATEGORY_OTHER,
        stretch->start,
        stretch->end,
        {value_string("kind", kind), value_string("call", wait->call),
         value_string("object", wait->object), value_string("symbol", wait->variable),
         value_thread(is_channel ? "peer" : "holder", past->profile,
                      is_channel || wait->kind == WAIT_LOCK ? wait->peer : NULL)}};
    past_add_marker(past, thread->index, &marker);
}

static void add_stretch(void *past, const struct past_thread *thread,
                        const struct past_stretch *stretch)
{
    add_rows(past, thread, stretch);
    if (stretch->activity == ACTIVITY_BLOCKED && stretch->has_wait)
        add_wait_marker(past, thread, stretch);
}

const struct consumer samples_consumer = {.stretch = add_stretch};
