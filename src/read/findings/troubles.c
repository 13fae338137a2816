/* What befell the recording itself: lateness, lost records and pauses. */
#include <inttypes.h>
#include <math.h>

#include "common/base/text.h"
#include "read/findings/findings.h"
#include "read/history_decoder/own_marker.h"

#define LEAST_LATENESS (100 * MILLISECOND)

/* Losses of one kind that lie this close are one. */
#define JOINING_DISTANCE (50 * MILLISECOND)

static const struct own_schema trouble_schema = {"Profiler",
                                                 "{marker.name}",
                                                 DISPLAY_CHART | DISPLAY_TABLE | DISPLAY_TIMELINE,
                                                 {{"lost", "Lost"}, {"count", "Count", "integer"}}};

static const char *const loss_names[LOSS_KIND_COUNT] = {
    [LOSS_KERNEL_RECORDS] = "kernel records",
    [LOSS_TIMER_SAMPLES] = "timer samples",
    [LOSS_MARKERS] = "markers",
    [LOSS_THROTTLED_SAMPLING] = "spells of sampling, which the kernel throttled",
    [LOSS_CALLS] = "reports of waits and wakes",
    [LOSS_CORRUPT_RECORDS] = "records that the program wrote over",
};

static const char *name_of_loss(uint8_t kind)
{
    return kind < TROUBLE_NO_ROOM ? loss_names[kind] : history_share_name(kind - TROUBLE_NO_ROOM);
}

struct troubles {
    struct past *past;
    GArray *list; /* struct entry_trouble */
};

static void *create(struct past *past)
{
    struct troubles troubles = {past, g_array_new(false, false, sizeof(struct entry_trouble))};
    return g_memdup2(&troubles, sizeof troubles);
}

static void destroy(void *troubles)
{
    g_array_unref(((struct troubles *)troubles)->list);
    g_free(troubles);
}

static void survey(void *troubles, const struct entry_header *entry)
{
    if (entry->type == ENTRY_TROUBLE)
        g_array_append_vals(((struct troubles *)troubles)->list, entry, 1);
}

/* Returns the part of its time that lies within the profile. */
static uint64_t mark(struct past *past, const char *name, struct interval time, const char *lost,
                     double count)
{
    struct own_marker marker = {name,
                                &trouble_schema,
                                CATEGORY_PROFILER,
                                MAX(time.start, past->begin),
                                MIN(time.end, past->end),
                                {value_string("lost", lost), value_number("count", count)}};
    if (marker.end >= marker.start)
        past_add_marker(past, 0, &marker);
    return excess(marker.end, marker.start);
}

static void add_pauses(struct past *past)
{
    FOR_EACH(const struct interval, pause, past->pauses) {
        struct profile_range range = {past_time(past, MAX(pause->start, past->begin)),
                                      past_time(past, MIN(pause->end, past->end))};
        if (mark(past, "Profiler paused", *pause, NULL, NAN))
            g_array_append_val(past->profile->pauses, range);
    }
}

struct total {
    uint64_t count, time, longest;
};

static void close_trouble(struct past *past, const struct entry_trouble *trouble,
                          struct total *total)
{
    struct interval time = {trouble->start, trouble->end};
    uint8_t kind = trouble->header.detail;
    uint64_t duration = kind == TROUBLE_LATE
                            ? mark(past, "Profiler late", time, NULL, NAN)
                            : mark(past, "Records lost", time, name_of_loss(kind), trouble->count);
    total->count += trouble->count;
    total->time += duration;
    total->longest = MAX(total->longest, duration);
}

static struct total mark_kind(struct past *past, const GArray *troubles, uint8_t kind)
{
    struct total total = {0};
    struct entry_trouble open = {0};
    FOR_EACH(const struct entry_trouble, trouble, troubles) {
        if (trouble->header.detail != kind || trouble->end < past->begin)
            continue;
        if (open.end && kind != TROUBLE_LATE && trouble->start <= open.end + JOINING_DISTANCE) {
            open.end = MAX(open.end, trouble->end);
            open.count += trouble->count;
            continue;
        }
        if (open.end)
            close_trouble(past, &open, &total);
        open = *trouble;
    }
    if (open.end)
        close_trouble(past, &open, &total);
    return total;
}

static void add_finding(struct past *past, const struct total *late, const struct total *lost)
{
    uint64_t records = lost[LOSS_KERNEL_RECORDS].count + lost[LOSS_TIMER_SAMPLES].count;
    uint64_t time =
        MAX(late->time, MAX(lost[LOSS_KERNEL_RECORDS].time, lost[LOSS_TIMER_SAMPLES].time));
    if (late->longest < LEAST_LATENESS && (!records || time < LEAST_LATENESS))
        return;
    g_autofree char *duration = text_from_milliseconds((double)time / MILLISECOND);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Setae's own recorder fell behind for %s", duration);
    if (records)
        g_string_append_printf(text, " and lost %" PRIu64 " records", records);
    g_string_append(text, ". Stacks may be missing there, which says nothing about the program.");
    profile_add_finding(
        past->profile,
        &(struct profile_finding){"profiler-late", 0, 0, (double)time / MILLISECOND, text->str});
}

static void add_throttled_sampling(struct past *past, const struct total *throttled)
{
    if (throttled->time < LEAST_LATENESS)
        return;
    double milliseconds = (double)throttled->time / MILLISECOND;
    g_autofree char *duration = text_from_milliseconds(milliseconds);
    g_autofree char *text =
        g_strdup_printf("For %s the kernel took fewer samples than were asked for: it had lowered "
                        "kernel.perf_event_max_sample_rate. A lower -F avoids that.",
                        duration);
    profile_add_finding(past->profile,
                        &(struct profile_finding){"sampling-throttled", 0, 0, milliseconds, text});
}

/* Unless the profile begins later all the same, as with --last. */
static bool has_lost_its_beginning(const struct past *past, const GArray *troubles)
{
    FOR_EACH(const struct entry_trouble, trouble, troubles) {
        if (trouble->header.detail == TROUBLE_NO_ROOM + SHARE_TIME && trouble->end >= past->begin)
            return true;
    }
    return false;
}

static void add_lack_of_room(struct past *past, const GArray *troubles)
{
    struct profile_meta *meta = &past->profile->meta;
    g_autoptr(GString) text = g_string_new(NULL);
    if (has_lost_its_beginning(past, troubles)) {
        g_autofree char *start = text_from_milliseconds(meta->start);
        g_string_printf(text, "The buffer had no room for the time before %s", start);
    }
    for (enum history_share share = SHARE_TIME + 1; share < SHARE_COUNT; share++) {
        uint64_t count = mark_kind(past, troubles, TROUBLE_NO_ROOM + share).count;
        *(share == SHARE_MARKERS ? &meta->dropped_markers : &meta->dropped_records) += count;
        if (count)
            g_string_append_printf(text, "%s %" PRIu64 " %s",
                                   text->len ? " and" : "The buffer had no room for", count,
                                   history_share_name(share));
    }
    if (text->len == 0)
        return;
    g_string_append(text, ". A larger --buffer keeps more.");
    profile_add_finding(past->profile, &(struct profile_finding){"buffer-full", .text = text->str});
}

static void finish(void *self)
{
    const struct troubles *troubles = self;
    struct past *past = troubles->past;
    add_pauses(past);
    struct total late = mark_kind(past, troubles->list, TROUBLE_LATE), lost[LOSS_KIND_COUNT];
    struct profile_meta *meta = &past->profile->meta;
    meta->dropped_records = meta->dropped_markers = 0;
    for (int kind = 0; kind < LOSS_KIND_COUNT; kind++) {
        lost[kind] = mark_kind(past, troubles->list, kind);
        *(kind == LOSS_MARKERS ? &meta->dropped_markers : &meta->dropped_records) +=
            lost[kind].count;
    }
    add_finding(past, &late, lost);
    add_throttled_sampling(past, &lost[LOSS_THROTTLED_SAMPLING]);
    add_lack_of_room(past, troubles->list);
}

const struct consumer troubles_consumer = {create, survey, .finish = finish, .destroy = destroy};
