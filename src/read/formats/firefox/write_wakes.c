#include "read/formats/firefox/write_wakes.h"

#include "common/base/row_index.h"
#include "read/formats/firefox/common.h"
#include "read/formats/firefox/private_text.h"
#include "read/profile/wait_markers.h"

/* So a path has at most this many markers, however often it changes threads. */
#define MOST_LEG_MARKERS 10000

struct link {
    uint32_t waker; /* first, for find_first_of_thread() */
    const struct profile_thread *waiter;
    const struct profile_wake *wake;
};

const struct fixed_schema wake_schema = {
    WAKE_SCHEMA,
    "woke {marker.data.woke}",
    DISPLAY_CHART | DISPLAY_TABLE,
    {{"woke", "Woke", "string"}, {"through", "Through", "string"}, {"flow", "Wake-up", "flow-id"}}};

const struct fixed_schema leg_schema = {
    LEG_SCHEMA,
    "Critical path",
    DISPLAY_CHART | DISPLAY_TABLE | DISPLAY_TIMELINE,
    {{"from", "Came from", "string"}, {"through", "Through", "string"}}};

DEFINE_ORDER(compare_wakers, struct link, COMPARE(a->waker, b->waker))

GArray *wake_links_of(const struct profile *profile)
{
    GArray *links = array_of(struct link);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH_WAKE(wake, thread) {
            if (wake_has_marker(wake) && wake->waker != PROFILE_NONE)
                g_array_append_vals(links, &(struct link){wake->waker, thread, wake}, 1);
        }
    }
    g_array_sort(links, compare_wakers);
    return links;
}

void add_wake_markers(struct wake_writer writer, Column *markers)
{
    const struct profile_thread *thread = writer.thread;
    add_wait_markers(thread, markers);
    uint32_t index = thread - profile_thread_at(writer.profile, 0);
    size_t end = find_first_of_thread(writer.links, index + 1);
    for (size_t i = find_first_of_thread(writer.links, index); i < end; i++) {
        double time = fmin(g_array_index(writer.links, struct link, i).wake->time, thread->end);
        struct profile_marker marker = {"Wake", time, NAN, WAKE_MARKER, PROFILE_NONE, i};
        column_append(markers, &marker);
    }
    double shortest = profile_lifetime(writer.profile, NAN, NAN) / MOST_LEG_MARKERS;
    for (size_t i = 0; thread->legs && i < thread->legs->len; i++) {
        struct profile_range leg = g_array_index(thread->legs, struct profile_range, i);
        struct profile_marker marker = {
            "Critical path",        leg.start, leg.end, LEG_MARKER, PROFILE_NONE, i,
            .phase = PHASE_INTERVAL};
        if (leg.end - leg.start >= shortest)
            column_append(markers, &marker);
    }
}

static void put_cause(yajl_gen json, const struct profile_field *fields,
                      const struct profile_thread *other, const struct profile_wake *wake)
{
    g_autofree char *name =
        other ? g_strdup_printf("%s (%d)", other->name ?: "", other->tid) : NULL;
    json_put_known_string(json, fields[0].key, name);
    if (wake && wake->kind != WAKE_OTHER)
        json_put_string(json, fields[1].key, wake_kind_name(wake->kind));
}

static void put_wake_flow(struct wake_writer writer, const char *key,
                          const struct profile_thread *waiter, const struct profile_wake *wake)
{
    char id[32];
    g_snprintf(id, sizeof id, "f%07x%08x",
               (unsigned)(waiter - profile_thread_at(writer.profile, 0)),
               (unsigned)(wake - thread_wake_at(waiter, 0)));
    const char *kept = g_string_chunk_insert_const(writer.texts, id);
    json_put_number(writer.json, key, number_of(writer.strings, kept));
}

void write_wake_values(struct wake_writer writer, const struct profile_marker *marker)
{
    const struct profile *profile = writer.profile;
    if (marker->schema == WAKE_MARKER) {
        const struct link *link = &g_array_index(writer.links, struct link, marker->first_value);
        json_put_string(writer.json, "type", WAKE_SCHEMA);
        put_cause(writer.json, wake_schema.fields, link->waiter, link->wake);
        put_wake_flow(writer, "flow", link->waiter, link->wake);
    } else if (marker->schema == LEG_MARKER) {
        const struct profile_wake *wake =
            thread_wake_into(writer.thread, (struct profile_range){marker->start, marker->end});
        bool has_waker = wake && wake->waker != PROFILE_NONE;
        json_put_string(writer.json, "type", LEG_SCHEMA);
        put_cause(writer.json, leg_schema.fields,
                  has_waker ? profile_thread_at(profile, wake->waker) : NULL, wake);
    } else if (marker->schema == WAIT_MARKER) {
        const struct profile_wake *wake = thread_wake_at(writer.thread, marker->first_value);
        json_put_string(writer.json, "type", WAIT_SCHEMA);
        for (enum wait_field field = 0; field < WAIT_FIELD_COUNT; field++) {
            g_autofree char *text = wake_field_text(profile, wake, field);
            json_put_known_string(writer.json, wait_schema.fields[field].key, text);
        }
        if (wake->waker != PROFILE_NONE)
            put_wake_flow(writer, wait_schema.fields[WAIT_FIELD_COUNT].key, writer.thread, wake);
    }
}

static double microseconds_between(double start, double end)
{
    return rint(end * 1e3) - rint(start * 1e3);
}

static uint64_t traits_of(const struct profile_wake *wake)
{
    return (uint64_t)wake->peer << 32 | wake->request << 24 | wake->subject << 16 |
           wake->ending << 8 | wake->evidence << 4 | wake->may_time_out << 3 | wake->has_peer << 2 |
           wake->is_brief << 1 | wake->is_open;
}

struct details {
    uint64_t traits, address;
    const char *call, *symbol;
    const struct profile_wake *first; /* that has them */
};

static void put_name(yajl_gen json, const char *key, const char *const *names, unsigned value)
{
    json_put_known_string(json, key, value ? names[value] : NULL);
}

static void write_details(yajl_gen json, const struct profile_wake *wake)
{
    put_name(json, "request", wait_request_names, wake->request);
    put_name(json, "subject", object_kind_names, wake->subject);
    put_name(json, "ending", wait_ending_names, wake->ending);
    put_name(json, "evidence", wake_evidence_names, wake->evidence);
    json_put_known_string(json, "call", wake->call);
    json_put_known_string(json, "symbol", wake->symbol);
    json_put_known_number(json, "address", wake->address ? (double)wake->address : NAN);
    if (wake->has_peer)
        json_put_number(json, "peer", wake->peer != PROFILE_NONE ? (double)wake->peer : -1);
    if (wake->is_brief)
        json_put_bool(json, "brief", true);
    if (wake->may_time_out)
        json_put_bool(json, "timed", true);
    if (wake->is_open)
        json_put_bool(json, "open", true);
}

static void write_wake_table(yajl_gen json, const struct profile_thread *thread)
{
    const struct profile_wake *first = thread_wake_at(thread, 0);
    g_auto(Numbering) kinds = numbering_create();
    g_auto(Numbering) objects = numbering_create();
    g_autoptr(GArray) details = array_of(struct details);
    struct row_index index = {details, KEY_UP_TO(struct details, symbol)};
    bool has_deadlines = false;
    FOR_EACH_WAKE(wake, thread)
        has_deadlines |= wake->deadline > 0;
#define COLUMN(key, value) WRITE_COLUMN_OVER(key, FOR_EACH_WAKE(row, thread), value)
    json_begin_object(json, "wakes");
    COLUMN("gap", microseconds_between(row == first ? 0 : row[-1].end, row->start));
    COLUMN("duration", microseconds_between(row->start, row->end));
    COLUMN("delay", microseconds_between(row->time, row->end));
    if (has_deadlines)
        COLUMN("timeout",
               row->deadline > 0 ? microseconds_between(row->start, row->deadline) : NAN);
    COLUMN("waker", row->waker != PROFILE_NONE ? (double)row->waker
                    : row->waker_tid           ? -(double)row->waker_tid
                                               : NAN);
    COLUMN("kind", number_of(&kinds, wake_kind_name(row->kind)));
    COLUMN("object", row->object ? (double)number_of(&objects, row->object) : NAN);
    COLUMN("detail", row_index_add(&index, &(struct details){traits_of(row), row->address,
                                                             row->call, row->symbol, row}));
    row_index_clear(&index);
    WRITE_STRINGS("kinds", kinds.keys);
    ARRAY("objects")
        FOR_EACH_POINTER(const char, object, objects.keys)
            put_public_part(json, NULL, object);
    TABLE("details", struct details, each, details)
        write_details(json, each->first);
    json_end_object(json);
}

void write_wakes(yajl_gen json, const struct profile *profile, const struct profile_thread *thread)
{
    json_put_number(json, "id", thread - profile_thread_at(profile, 0));
    if (thread_wake_count(thread))
        write_wake_table(json, thread);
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
