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

static void read_wake_table(struct firefox_reader *reader, struct json table, uint32_t thread)
{
    g_autoptr(GPtrArray) kind_names = read_names(json_get(table, "kinds"));
    g_autoptr(GPtrArray) object_names = read_names(json_get(table, "objects"));
    struct spans spans = {column(table, "gap"), column(table, "duration")};
    struct json_cursor delays = column(table, "delay"), wakers = column(table, "waker");
    struct json_cursor kinds = column(table, "kind"), objects = column(table, "object");
    for (struct profile_range wait; next_span(reader, &spans, &wait);) {
        uint32_t kind = read_index(reader, json_next(&kinds), kind_names->len, "a wake's kind");
        uint32_t object =
            read_optional_index(reader, json_next(&objects), object_names->len, "a wake's object");
        if (reader->error)
            return;
        double waker = json_number(json_next(&wakers));
        struct profile_wake wake = {
            .start = wait.start,
            .end = wait.end,
            .time = wait.end - read_duration(reader, json_next(&delays), "a wake's delay") / 1e3,
            .object = g_hash_table_lookup(reader->private_objects, GUINT_TO_POINTER(object)),
            .waker = is_index(waker, PROFILE_NONE) ? waker : PROFILE_NONE,
            .waker_tid = is_index(-waker, INT32_MAX) ? -waker : 0,
            .kind = wake_kind_of_name(kind_names->pdata[kind]),
        };
        if (!wake.object && object != PROFILE_NONE)
            wake.object = object_names->pdata[object];
        thread_append_wake(reader->profile, thread, wake);
    }
}

void read_wakes(struct firefox_reader *reader, struct json own, uint32_t thread)
{
    double id = json_number(json_get(own, "id"));
    if (is_index(id, PROFILE_NONE))
        g_hash_table_insert(reader->threads, GUINT_TO_POINTER((uint32_t)id),
                            GUINT_TO_POINTER(thread + 1));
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

void finish_wakes(struct firefox_reader *reader)
{
    struct profile *profile = reader->profile;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        for (size_t i = 0; thread->wakes && i < thread->wakes->len; i++) {
            struct profile_wake *wake = &g_array_index(thread->wakes, struct profile_wake, i);
            void *found = g_hash_table_lookup(reader->threads, GUINT_TO_POINTER(wake->waker));
            wake->waker = GPOINTER_TO_UINT(found) - 1;
            if (found)
                wake->waker_tid = profile_thread_at(profile, wake->waker)->tid;
        }
    }
    profile_settle_wakes(profile);
}
