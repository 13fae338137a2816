/* What befell the recording itself: lateness, lost records and pauses. */
#include <math.h>

#include "read/findings/findings.h"
#include "read/history_decoder/own_marker.h"

#define LEAST_LATENESS (100 * MILLISECOND)

/* Losses of one kind that lie this close are one. */
#define JOINING_DISTANCE (50 * MILLISECOND)

static const struct fixed_schema trouble_schema = {
    "Profiler",
    "{marker.name}",
    DISPLAY_CHART | DISPLAY_TABLE | DISPLAY_TIMELINE,
    {{"lost", "Lost"}, {"count", "Count", "integer"}}};

static const char *const loss_names[LOSS_KIND_COUNT] = {
    [LOSS_KERNEL_RECORDS] = "kernel records",
    [LOSS_TIMER_SAMPLES] = "timer samples",
    [LOSS_MARKERS] = "markers",
    [LOSS_THROTTLED_SAMPLING] = "spells of sampling, which the kernel throttled",
    [LOSS_CALLS] = "reports of waits and wakes",
    [LOSS_TOUCHES] = "reports of reads, writes and unlocks, which came too fast",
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
    return kept_struct(past->keeper, struct troubles, past,
                       kept_array(past->keeper, struct entry_trouble));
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
        /* A loss is dated by the reading before it, and the first of those precedes the origin. */
        if (trouble->header.detail != kind || MAX(trouble->end, past->origin) < past->begin)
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
    ADD_CLUE(past->profile, CLUE_LOST, .number = records);
    past_add_finding(past, FINDING_PROFILER_LATE, NULL, time);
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
    bool is_full = has_lost_its_beginning(past, troubles);
    if (is_full)
        ADD_CLUE(past->profile, CLUE_SINCE, .amount = meta->start);
    for (enum history_share share = SHARE_TIME + 1; share < SHARE_COUNT; share++) {
        uint64_t count = mark_kind(past, troubles, TROUBLE_NO_ROOM + share).count;
        *(share == SHARE_MARKERS ? &meta->dropped_markers : &meta->dropped_records) += count;
        if (count)
            ADD_CLUE(past->profile, CLUE_LOST, .name = history_share_name(share), count);
        is_full |= count > 0;
    }
    if (is_full)
        past_add_finding(past, FINDING_BUFFER_FULL, NULL, 0);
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
        /* No larger buffer would have kept those, and most would have woken nobody. */
        if (kind != LOSS_TOUCHES)
            *(kind == LOSS_MARKERS ? &meta->dropped_markers : &meta->dropped_records) +=
                lost[kind].count;
    }
    add_finding(past, &late, lost);
    if (lost[LOSS_THROTTLED_SAMPLING].time >= LEAST_LATENESS)
        past_add_finding(past, FINDING_SAMPLING_THROTTLED, NULL,
                         lost[LOSS_THROTTLED_SAMPLING].time);
    add_lack_of_room(past, troubles->list);
}

const struct consumer troubles_consumer = {create, survey, .finish = finish};
