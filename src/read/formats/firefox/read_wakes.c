#include "read/formats/firefox/read_wakes.h"

#include "read/profile/ranges.h"
#include "read/profile/wakes.h"

/* Walks the columns "gap" and "duration". */
struct spans {
    struct json_cursor gaps, durations;
    double microseconds; /* the end of the last one */
};

static struct json_cursor column(struct json table, const char *key)
{
    return json_elements(json_get(table, key));
}

static bool next_span(struct firefox_reader *reader, struct spans *spans,
                      struct profile_range *span)
{
    struct json gap = json_next(&spans->gaps);
    if (!gap.at || reader->error)
        return false;
    double start = spans->microseconds + json_number(gap);
    spans->microseconds = start + json_number(json_next(&spans->durations));
    *span = (struct profile_range){start / 1e3 + reader->shift,
                                   spans->microseconds / 1e3 + reader->shift};
    if (!(span->start >= -LONGEST_TIME && span->start <= span->end && span->end <= LONGEST_TIME))
        reader_fail(reader, "a wake or a leg has a time that is missing or out of range");
    return !reader->error;
}

static GPtrArray *read_names(struct json list)
{
    GPtrArray *names = g_ptr_array_new();
    struct json name;
    JSON_FOR_EACH(name, list)
        g_ptr_array_add(names, (char *)json_string(name));
    return names;
}

#define NAMED(object, key, names) value_of_name(names, json_string(json_get(object, key)))

static GArray *read_details(struct json list)
{
    GArray *details = array_of(struct profile_wake);
    struct json each;
    JSON_FOR_EACH(each, list) {
        double peer = json_number(json_get(each, "peer"));
        struct profile_wake wake = {
            .address = read_whole(json_get(each, "address"), 0x1p63),
            .symbol = json_string(json_get(each, "symbol")),
            .call = json_string(json_get(each, "call")),
            .peer = is_index(peer, PROFILE_NONE) ? peer : PROFILE_NONE,
            .request = NAMED(each, "request", wait_request_names),
            .subject = NAMED(each, "subject", object_kind_names),
            .ending = NAMED(each, "ending", wait_ending_names),
            .evidence = NAMED(each, "evidence", wake_evidence_names),
            .is_brief = json_is_true(json_get(each, "brief")),
            .has_peer = !isnan(peer),
            .may_time_out = json_is_true(json_get(each, "timed")),
            .is_open = json_is_true(json_get(each, "open")),
        };
        g_array_append_val(details, wake);
    }
    return details;
}

/* For a file that has none. */
static struct profile_wake details_of_kind(enum wake_kind kind)
{
    static const struct profile_wake details[WAKE_KIND_COUNT] = {
        [WAKE_EXIT] = {.request = REQUEST_CHILD, .subject = OBJECT_CHILD},
        [WAKE_JOIN] = {.request = REQUEST_JOIN, .subject = OBJECT_THREAD},
        [WAKE_MUTEX] = {.request = REQUEST_LOCK, .subject = OBJECT_MUTEX},
        [WAKE_FILE_LOCK] = {.request = REQUEST_LOCK, .subject = OBJECT_FILE_LOCK},
        [WAKE_CONDITION] = {.request = REQUEST_FUTEX, .subject = OBJECT_CONDITION},
        [WAKE_SEMAPHORE] = {.request = REQUEST_FUTEX, .subject = OBJECT_SEMAPHORE},
        [WAKE_FUTEX] = {.request = REQUEST_FUTEX, .subject = OBJECT_FUTEX},
        [WAKE_PIPE] = {.subject = OBJECT_PIPE},
        [WAKE_SOCKET] = {.subject = OBJECT_SOCKET},
        [WAKE_DISK] = {.request = REQUEST_DISK},
    };
    struct profile_wake wake = details[kind];
    wake.peer = PROFILE_NONE;
    return wake;
}

static void read_wake_table(struct firefox_reader *reader, struct json table, uint32_t thread)
{
    g_autoptr(GPtrArray) kind_names = read_names(json_get(table, "kinds"));
    g_autoptr(GPtrArray) object_names = read_names(json_get(table, "objects"));
    struct spans spans = {column(table, "gap"), column(table, "duration")};
    struct json_cursor delays = column(table, "delay"), wakers = column(table, "waker");
    struct json_cursor kinds = column(table, "kind"), objects = column(table, "object");
    g_autoptr(GArray) details = read_details(json_get(table, "details"));
    struct json_cursor places = column(table, "detail"), timeouts = column(table, "timeout");
    for (struct profile_range wait; next_span(reader, &spans, &wait);) {
        uint32_t kind = read_index(reader, json_next(&kinds), kind_names->len, "a wake's kind");
        uint32_t object =
            read_optional_index(reader, json_next(&objects), object_names->len, "a wake's object");
        uint32_t detail =
            read_optional_index(reader, json_next(&places), details->len, "a wake's detail");
        if (reader->error)
            return;
        kind = value_of_name(wake_kind_names, kind_names->pdata[kind]);
        struct profile_wake wake = detail == PROFILE_NONE
                                       ? details_of_kind(kind)
                                       : g_array_index(details, struct profile_wake, detail);
        double waker = json_number(json_next(&wakers));
        double timeout = json_number(json_next(&timeouts));
        wake.start = wait.start;
        wake.end = wait.end;
        wake.time = wait.end - read_duration(reader, json_next(&delays), "a wake's delay") / 1e3;
        wake.deadline = fabs(timeout) < LONGEST_TIME ? wait.start + timeout / 1e3 : 0;
        wake.object = g_hash_table_lookup(reader->private_objects, GUINT_TO_POINTER(object));
        wake.waker = is_index(waker, PROFILE_NONE) ? waker : PROFILE_NONE;
        wake.waker_tid = is_index(-waker, INT32_MAX) ? -waker : 0;
        wake.kind = kind;
        if (!wake.object && object != PROFILE_NONE)
            wake.object = object_names->pdata[object];
        thread_append_wake(reader->profile, thread, wake);
    }
}

void read_wakes(struct firefox_reader *reader, struct json own, uint32_t thread)
{
    double id = json_number(json_get(own, "id"));
    if (is_index(id, PROFILE_NONE))
        index_remember(reader->threads, GUINT_TO_POINTER((uint32_t)id), thread);
    if (!json_is_absent(json_get(own, "wakes")))
        read_wake_table(reader, json_get(own, "wakes"), thread);
    g_hash_table_remove_all(reader->private_objects);

    GArray **legs = &profile_thread_at(reader->profile, thread)->legs;
    struct json table = json_get(own, "legs");
    struct spans spans = {column(table, "gap"), column(table, "duration")};
    for (struct profile_range leg; next_span(reader, &spans, &leg);)
        ranges_add(legs, leg);
    ranges_settle(*legs);
}

struct marked_wait {
    uint32_t thread;
    int32_t peer_tid;
    struct profile_wake wake;
};

void read_wait_marker(struct firefox_reader *reader, uint32_t thread,
                      const struct profile_marker *marker, struct json payload)
{
    if (reader->profile->meta.format_version >= 3 || !(marker->end > marker->start))
        return;
    const char *kind = json_string(json_get(payload, "kind"));
    struct profile_wake wake = details_of_kind(g_strcmp0(kind, "disk") == 0   ? WAKE_DISK
                                               : g_strcmp0(kind, "lock") == 0 ? WAKE_MUTEX
                                                                              : WAKE_OTHER);
    wake.start = marker->start;
    wake.end = wake.time = marker->end;
    wake.waker = PROFILE_NONE;
    wake.call = read_text(reader, payload, "call");
    wake.object = read_text(reader, payload, "object");
    wake.symbol = read_text(reader, payload, "symbol");
    const char *address = wake.symbol && wake.object ? strstr(wake.object, " 0x") : NULL;
    wake.address = address ? strtoull(address, NULL, 16) : 0;
    /* "NAME (TID)" or "NAME (TID, a thread of PROCESS)" */
    const char *peer = read_text(reader, payload, "holder") ?: read_text(reader, payload, "peer");
    const char *tid = peer ? strrchr(peer, '(') : NULL;
    wake.has_peer = peer;
    struct marked_wait marked = {thread, tid ? strtol(tid + 1, NULL, 10) : 0, wake};
    reader->marked_waits = reader->marked_waits ?: kept_array(reader->keeper, struct marked_wait);
    g_array_append_val(reader->marked_waits, marked);
}

static void add_marked_waits(struct profile *profile, GArray *marked_waits)
{
    g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < profile->threads->len; i++)
        index_remember(by_tid, GINT_TO_POINTER(profile_thread_at(profile, i)->tid), i);
    FOR_EACH(struct marked_wait, marked, marked_waits) {
        struct profile_wake *seen = &marked->wake;
        seen->peer = index_by_key(by_tid, GINT_TO_POINTER(marked->peer_tid));
        double middle = (seen->start + seen->end) / 2;
        struct profile_wake *row =
            (void *)thread_wake_before(profile_thread_at(profile, marked->thread), middle);
        if (!row || row->end < middle)
            continue;
        row->call = seen->call;
        row->symbol = seen->symbol;
        row->address = row->subject ? seen->address : 0;
        row->peer = seen->peer;
        row->has_peer = seen->has_peer;
        marked->thread = PROFILE_NONE;
    }
    FOR_EACH(const struct marked_wait, marked, marked_waits) {
        if (marked->thread != PROFILE_NONE)
            thread_append_wake(profile, marked->thread, marked->wake);
    }
    profile_settle_wakes(profile);
}

void finish_wakes(struct firefox_reader *reader)
{
    struct profile *profile = reader->profile;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH_WAKE(wake, thread) {
            wake->waker = index_by_key(reader->threads, GUINT_TO_POINTER(wake->waker));
            wake->peer = index_by_key(reader->threads, GUINT_TO_POINTER(wake->peer));
            if (wake->waker != PROFILE_NONE)
                wake->waker_tid = profile_thread_at(profile, wake->waker)->tid;
        }
    }
    profile_settle_wakes(profile);
    if (reader->marked_waits)
        add_marked_waits(profile, reader->marked_waits);
}
