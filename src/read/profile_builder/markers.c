/* The program's own markers, with their halves joined. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "read/history_decoder/own_marker.h"
#include "read/history_decoder/stacks.h"
#include "read/profile_builder/consumers.h"
#include "read/profile_builder/marker_schemas.h"

#define MOST_VALUES (MARKER_MAX_FIELDS + 4)

/* An interval is known by its process and id, a message by its name and id. */
struct pair_key {
    const void *scope;
    uint64_t id;
};

struct open_interval {
    struct pair_key key;
    uint32_t thread, row;
    uint64_t start;
};

struct message {
    struct pair_key key;
    int32_t sender, receiver;
};

struct replay_markers {
    struct past *past;
    struct marker_schemas schemas;
    GHashTable *open_intervals, *messages;
};

static guint pair_hash(const void *data)
{
    const struct pair_key *key = data;
    return g_direct_hash(key->scope) ^ g_int64_hash(&key->id);
}

static gboolean pair_equal(const void *left, const void *right)
{
    const struct pair_key *a = left, *b = right;
    return a->scope == b->scope && a->id == b->id;
}

static void *create(struct past *past)
{
    return kept_struct(past->keeper, struct replay_markers, past, marker_schemas_create(past),
                       kept_table(past->keeper, pair_hash, pair_equal, g_free, NULL),
                       kept_table(past->keeper, pair_hash, pair_equal, g_free, NULL));
}

struct stored_marker {
    const struct entry_marker *entry;
    enum marker_phase phase;
    const struct marker_details *details;
    const struct stored_value *values;
    size_t value_count;
};

static struct stored_marker unpack(const struct entry_header *header)
{
    static const struct marker_details none = {.stack_flags = STACK_ABSENT};
    const struct entry_marker *entry = (const void *)header;
    size_t tail = header->words * ENTRY_ALIGNMENT - sizeof *entry;
    struct stored_marker marker = {entry, header->detail & MARKER_PHASE_MASK, &none};
    if (header->detail & MARKER_HAS_DETAILS && tail >= sizeof none) {
        marker.details = (const void *)(entry + 1);
        marker.values = (const void *)(marker.details + 1);
        marker.value_count = (tail - sizeof none) / sizeof *marker.values;
    }
    return marker;
}

static bool is_message(enum marker_phase phase)
{
    return phase == MARKER_SEND || phase == MARKER_RECEIVE;
}

static struct message *message_of(struct replay_markers *markers,
                                  const struct stored_marker *marker)
{
    struct message blank = {
        {past_string(markers->past, marker->entry->name), marker->details->pair_id}};
    struct message *message = g_hash_table_lookup(markers->messages, &blank);
    if (!message)
        g_hash_table_add(markers->messages, message = g_memdup2(&blank, sizeof blank));
    return message;
}

static void survey(void *self, const struct entry_header *entry)
{
    struct replay_markers *markers = self;
    enum marker_phase phase = entry->detail & MARKER_PHASE_MASK;
    if (entry->type != ENTRY_MARKER || !is_message(phase))
        return;
    struct stored_marker marker = unpack(entry);
    const struct past_thread *thread = past_any_thread(markers->past, marker.entry->thread);
    struct message *message = message_of(markers, &marker);
    if (thread)
        *(phase == MARKER_SEND ? &message->sender : &message->receiver) = thread->process->last.pid;
}

/* The viewer joins the two ends, given this name and payload, and drops any other field. */
static void add_ipc_marker(struct replay_markers *markers, const struct past_thread *thread,
                           const struct stored_marker *marker)
{
    struct past *past = markers->past;
    bool is_send = marker->phase == MARKER_SEND;
    const struct message *message = message_of(markers, marker);
    int32_t seen = is_send ? message->receiver : message->sender;
    int32_t peer = marker->details->peer_pid ? marker->details->peer_pid : seen;
    double time = past_time(past, marker->entry->start);
    const struct profile_value values[] = {
        value_number("startTime", time),
        value_number("endTime", time),
        value_number("otherPid", peer),
        value_number("messageSeqno", marker->details->pair_id % (UINT64_C(1) << 53)),
        value_string("messageType", message->key.scope),
        value_string("side", thread->process->last.parent_pid == peer ? "child" : "parent"),
        value_string("direction", is_send ? "sending" : "receiving"),
        value_string("phase", "endpoint"),
        {"sync", VALUE_BOOLEAN, .boolean = false},
    };
    struct profile_marker row = {"IPC", time, NAN, marker_schemas_for_messages(&markers->schemas),
                                 .phase = PHASE_INSTANT};
    profile_add_marker(past->profile, thread->index, row, NULL, values, G_N_ELEMENTS(values));
}

struct payload {
    struct profile_value values[MOST_VALUES];
    size_t count;
    char flow[24], origin[128];
    struct profile_cause cause;
};

static void add_typed_values(const struct past *past, const struct stored_marker *marker,
                             const struct chunk_schema *schema, struct payload *payload)
{
    for (size_t i = 0; i < MIN(marker->value_count, schema->field_count); i++) {
        const struct stored_value *value = &marker->values[i];
        const char *key = schema->keys[i];
        double scale = schema->formats[i] == FIELD_DURATION ? MILLISECOND : 1;
        if (!value->is_set || !key)
            continue;
        if (schema->formats[i] == FIELD_STRING)
            payload->values[payload->count++] = value_string(key, past_string(past, value->string));
        else if (isfinite(value->number))
            payload->values[payload->count++] = value_number(key, value->number / scale);
    }
}

static void add_common_values(struct past *past, const struct stored_marker *marker,
                              struct payload *payload)
{
    const struct marker_details *details = marker->details;
    const char *text = past_string(past, marker->entry->text);
    if (text)
        payload->values[payload->count++] = value_string(FIELD_KEY_TEXT, text);
    if (details->flow) {
        bool is_last = marker->entry->header.detail & MARKER_ENDS_FLOW;
        snprintf(payload->flow, sizeof payload->flow, "%" PRIx64, details->flow);
        payload->values[payload->count++] =
            value_string(is_last ? FIELD_KEY_FLOW_END : FIELD_KEY_FLOW, payload->flow);
    }
    if (details->stack_flags & STACK_ABSENT)
        return;

    const struct past_thread *origin =
        past_thread_with_id(past, details->stack_tid, details->stack_time);
    const char *name = past_string(past, details->stack_thread_name);
    if (past_thread_is_left_out(past, origin))
        return;
    snprintf(payload->origin, sizeof payload->origin, "%.100s (%d)", origin ? origin->name : name ?: "thread",
             details->stack_tid);
    payload->values[payload->count++] = value_string(CAUSE_THREAD_KEY, payload->origin);
    payload->cause = (struct profile_cause){
        stacks_resolve(past->stacks, details->node, details->stack_flags, ACTIVITY_RUNNING),
        details->stack_tid, past_time(past, details->stack_time)};
}

static void add_marker(struct replay_markers *markers, const struct past_thread *thread,
                       const struct stored_marker *marker, enum profile_phase phase)
{
    struct past *past = markers->past;
    const struct entry_marker *entry = marker->entry;
    const char *category = past_string(past, entry->category);
    const struct chunk_schema *schema =
        marker_schemas_at(&markers->schemas, marker->details->schema);
    struct payload payload;
    payload.count = 0;
    payload.cause.stack = PROFILE_NONE;
    if (schema)
        add_typed_values(past, marker, schema, &payload);
    add_common_values(past, marker, &payload);

    const char *name = past_string(past, entry->name);
    g_autofree char *end_of_message =
        is_message(marker->phase)
            ? g_strconcat(name ? name : "",
                          marker->phase == MARKER_SEND ? " (sent)" : " (received)", NULL)
            : NULL;
    struct profile_marker row = {
        .name = end_of_message ? end_of_message : name,
        .start = past_time(past, entry->start),
        .end = phase == PHASE_INTERVAL ? past_time(past, MAX(entry->start, entry->end)) : NAN,
        .schema = schema          ? schema->index
                  : payload.count ? marker_schemas_plain(&markers->schemas)
                                  : PROFILE_NONE,
        .category = category ? category_from_program(past->profile, category,
                                                     past_string(past, entry->color))
                             : CATEGORY_OTHER,
        .phase = phase,
    };
    bool has_cause = payload.cause.stack != PROFILE_NONE;
    profile_add_marker(past->profile, thread->index, row, has_cause ? &payload.cause : NULL,
                       payload.values, payload.count);
}

static Column *rows_of(const struct replay_markers *markers, uint32_t thread)
{
    return profile_thread_at(markers->past->profile, thread)->markers;
}

static void begin_interval(struct replay_markers *markers, const struct past_thread *thread,
                           const struct stored_marker *marker)
{
    struct open_interval interval = {{thread->process, marker->details->pair_id},
                                     thread->index,
                                     rows_of(markers, thread->index)->len,
                                     marker->entry->start};
    const struct open_interval *known = g_hash_table_lookup(markers->open_intervals, &interval);
    if (known && known->start == interval.start)
        return; /* written again, to outlive its chunk */
    g_hash_table_add(markers->open_intervals, g_memdup2(&interval, sizeof interval));
    add_marker(markers, thread, marker, PHASE_OPEN);
}

/* The thread that ends it need not be in the profile. An end alone has no name to show. */
static void end_interval(struct replay_markers *markers, const struct stored_marker *marker)
{
    const struct past_thread *thread = past_any_thread(markers->past, marker->entry->thread);
    struct pair_key key = {thread ? thread->process : NULL, marker->details->pair_id};
    const struct open_interval *interval = g_hash_table_lookup(markers->open_intervals, &key);
    if (!interval)
        return;
    struct profile_marker *row =
        &g_array_index(rows_of(markers, interval->thread), struct profile_marker, interval->row);
    row->end = fmax(row->start, past_time(markers->past, marker->entry->end));
    row->phase = PHASE_INTERVAL;
    g_hash_table_remove(markers->open_intervals, &key);
}

static void read_entry(void *self, const struct entry_header *entry)
{
    struct replay_markers *markers = self;
    if (entry->type != ENTRY_MARKER) {
        marker_schemas_read(&markers->schemas, entry);
        return;
    }
    struct stored_marker marker = unpack(entry);
    const struct past_thread *thread = past_thread(markers->past, marker.entry->thread);
    bool is_recent = MAX(marker.entry->start, marker.entry->end) >= markers->past->begin;
    if (marker.phase == MARKER_END)
        end_interval(markers, &marker);
    else if (thread && marker.phase == MARKER_BEGIN)
        begin_interval(markers, thread, &marker);
    else if (thread && is_recent)
        add_marker(markers, thread, &marker,
                   marker.phase == MARKER_INTERVAL ? PHASE_INTERVAL : PHASE_INSTANT);
    if (thread && is_recent && is_message(marker.phase))
        add_ipc_marker(markers, thread, &marker);
}

/* Removes the intervals that turned out to end before the profile begins. */
static void finish(void *self)
{
    struct replay_markers *markers = self;
    const struct profile *profile = markers->past->profile;
    FOR_EACH(const struct profile_thread, thread, profile->threads)
        KEEP_ROWS(struct profile_marker, row, thread->markers,
                  row->phase != PHASE_INTERVAL || !(row->end < profile->meta.start));
}

const struct consumer markers_consumer = {create, survey, .read = read_entry, .finish = finish};
