#include "read/formats/firefox/write_wakes.h"

#include "read/formats/firefox/private_text.h"
#include "read/profile/ranges.h"
#include "read/profile/wakes.h"

/* So a path has at most this many markers, however often it changes threads. */
#define MOST_LEG_MARKERS 10000
/* No address or counter that a program would use for a flow of its own. */
#define PATH_FLOW "ffffffffffffffff"

/* From a waker to the marker of the wait that it ended. */
struct link {
    uint32_t waker; /* first, for find_first_of_thread() */
    const struct profile_thread *waiter;
    const struct profile_wake *wake;
};

static const struct profile_field waker_fields[] = {
    {ADDED_KEY "Waker", "Woken by", "string"},
    {ADDED_KEY "Cause", "Ended by", "string"},
    {ADDED_KEY "Flow", "Wake-up", "terminating-flow-id"},
};

static const struct profile_field wake_fields[] = {
    {"woke", "Woke", "string"},
    {"through", "Through", "string"},
    {"flow", "Wake-up", "flow-id"},
};

static const struct profile_field leg_fields[] = {
    {"from", "Came from", "string"},
    {"through", "Through", "string"},
    {"flow", "Path", "flow-id"},
};

const struct profile_field *waker_fields_of(const struct profile_schema *schema, size_t *count)
{
    *count = g_str_equal(schema->name, WAIT_SCHEMA) ? G_N_ELEMENTS(waker_fields) : 0;
    return waker_fields;
}

void for_each_wake_schema(struct firefox_writer *writer,
                          void (*write)(struct firefox_writer *, const struct profile_schema *))
{
    g_autoptr(GArray) fields = array_of(struct profile_field);
    g_array_append_vals(fields, wake_fields, G_N_ELEMENTS(wake_fields));
    write(writer, &(struct profile_schema){WAKE_SCHEMA, "woke {marker.data.woke}",
                                           DISPLAY_CHART | DISPLAY_TABLE, fields});
    g_array_append_vals(g_array_set_size(fields, 0), leg_fields, G_N_ELEMENTS(leg_fields));
    write(writer,
          &(struct profile_schema){LEG_SCHEMA, "Critical path",
                                   DISPLAY_CHART | DISPLAY_TABLE | DISPLAY_TIMELINE, fields});
}

static int compare_wakers(const void *left, const void *right)
{
    const struct link *a = left, *b = right;
    return (a->waker > b->waker) - (a->waker < b->waker);
}

GArray *wake_links_of(const struct profile *profile)
{
    GArray *links = array_of(struct link);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        const struct profile_wake *last = NULL;
        FOR_EACH(const struct profile_marker, marker, thread->markers) {
            const struct profile_wake *wake = marker_wake(profile, thread, marker);
            if (!wake || wake == last || wake->waker == PROFILE_NONE)
                continue;
            g_array_append_vals(links, &(struct link){wake->waker, thread, wake}, 1);
            last = wake;
        }
    }
    g_array_sort(links, compare_wakers);
    return links;
}

void add_wake_markers(const struct firefox_writer *writer, GArray *markers)
{
    const struct profile_thread *thread = writer->thread;
    uint32_t index = thread - profile_thread_at(writer->profile, 0);
    size_t end = find_first_of_thread(writer->links, index + 1);
    for (size_t i = find_first_of_thread(writer->links, index); i < end; i++) {
        double time = fmin(g_array_index(writer->links, struct link, i).wake->time, thread->end);
        struct profile_marker marker = {"Wake", time, NAN, WAKE_MARKER, PROFILE_NONE, i};
        g_array_append_val(markers, marker);
    }
    double shortest = profile_lifetime(writer->profile, NAN, NAN) / MOST_LEG_MARKERS;
    for (size_t i = 0; thread->legs && i < thread->legs->len; i++) {
        struct profile_range leg = g_array_index(thread->legs, struct profile_range, i);
        struct profile_marker marker = {
            "Critical path",        leg.start, leg.end, LEG_MARKER, PROFILE_NONE, i,
            .phase = PHASE_INTERVAL};
        if (leg.end - leg.start >= shortest)
            g_array_append_val(markers, marker);
    }
}

static void put_thread(yajl_gen json, const char *key, const struct profile_thread *thread)
{
    g_autofree char *text =
        g_strdup_printf("%s (%d)", thread->name ? thread->name : "", thread->tid);
    json_put_string(json, key, text);
}

static void put_cause(struct firefox_writer *writer, const struct profile_field *fields,
                      const struct profile_thread *other, const struct profile_wake *wake)
{
    if (other)
        put_thread(writer->json, fields[0].key, other);
    if (wake && wake->kind != WAKE_OTHER)
        json_put_string(writer->json, fields[1].key, wake_kind_name(wake->kind));
}

static void put_flow(struct firefox_writer *writer, const struct profile_field *fields,
                     const char *id)
{
    const char *kept = g_string_chunk_insert_const(writer->texts, id);
    json_put_number(writer->json, fields[2].key, number_of(&writer->strings, kept));
}

static void put_wake_flow(struct firefox_writer *writer, const struct profile_field *fields,
                          const struct profile_thread *waiter, const struct profile_wake *wake)
{
    char id[32];
    g_snprintf(id, sizeof id, "f%07x%08x",
               (unsigned)(waiter - profile_thread_at(writer->profile, 0)),
               (unsigned)(wake - (struct profile_wake *)waiter->wakes->data));
    put_flow(writer, fields, id);
}

static const struct profile_thread *waker_of(const struct profile *profile,
                                             const struct profile_wake *wake)
{
    return wake && wake->waker != PROFILE_NONE ? profile_thread_at(profile, wake->waker) : NULL;
}

void write_wake_values(struct firefox_writer *writer, const struct profile_marker *marker)
{
    const struct profile *profile = writer->profile;
    if (marker->schema == WAKE_MARKER) {
        const struct link *link = &g_array_index(writer->links, struct link, marker->first_value);
        json_put_string(writer->json, "type", WAKE_SCHEMA);
        put_cause(writer, wake_fields, link->waiter, link->wake);
        put_wake_flow(writer, wake_fields, link->waiter, link->wake);
    } else if (marker->schema == LEG_MARKER) {
        const struct profile_wake *wake =
            thread_wake_into(writer->thread, (struct profile_range){marker->start, marker->end});
        json_put_string(writer->json, "type", LEG_SCHEMA);
        put_cause(writer, leg_fields, waker_of(profile, wake), wake);
        put_flow(writer, leg_fields, PATH_FLOW);
    } else {
        const struct profile_wake *wake = marker_wake(profile, writer->thread, marker);
        put_cause(writer, waker_fields, waker_of(profile, wake), wake);
        if (waker_of(profile, wake))
            put_wake_flow(writer, waker_fields, writer->thread, wake);
    }
}

static double microseconds_between(double start, double end)
{
    return rint(end * 1e3) - rint(start * 1e3);
}

static void write_wake_table(yajl_gen json, const GArray *wakes)
{
    const struct profile_wake *first = (void *)wakes->data;
    g_auto(Numbering) kinds = numbering_create();
    g_auto(Numbering) objects = numbering_create();
    json_begin_object(json, "wakes");
    WRITE_COLUMN("gap", struct profile_wake, wakes,
                 microseconds_between(row == first ? 0 : row[-1].end, row->start));
    WRITE_COLUMN("duration", struct profile_wake, wakes,
                 microseconds_between(row->start, row->end));
    WRITE_COLUMN("delay", struct profile_wake, wakes, microseconds_between(row->time, row->end));
    WRITE_COLUMN("waker", struct profile_wake, wakes,
                 row->waker != PROFILE_NONE ? (double)row->waker
                 : row->waker_tid           ? -(double)row->waker_tid
                                            : NAN);
    WRITE_COLUMN("kind", struct profile_wake, wakes, number_of(&kinds, wake_kind_name(row->kind)));
    WRITE_COLUMN("object", struct profile_wake, wakes,
                 row->object ? (double)number_of(&objects, row->object) : NAN);
    json_begin_array(json, "kinds");
    for (size_t i = 0; i < kinds.keys->len; i++)
        json_put_string(json, NULL, kinds.keys->pdata[i]);
    json_end_array(json);
    json_begin_array(json, "objects");
    for (size_t i = 0; i < objects.keys->len; i++)
        put_public_part(json, NULL, objects.keys->pdata[i]);
    json_end_array(json);
    json_end_object(json);
}

void write_wakes(struct firefox_writer *writer, const struct profile_thread *thread)
{
    yajl_gen json = writer->json;
    json_put_number(json, "id", thread - profile_thread_at(writer->profile, 0));
    if (thread->wakes)
        write_wake_table(json, thread->wakes);
    if (!thread->legs)
        return;
    const struct profile_range *first = (void *)thread->legs->data;
    json_begin_object(json, "legs");
    WRITE_COLUMN("gap", struct profile_range, thread->legs,
                 microseconds_between(row == first ? 0 : row[-1].end, row->start));
    WRITE_COLUMN("duration", struct profile_range, thread->legs,
                 microseconds_between(row->start, row->end));
    json_end_object(json);
}
