#include "read/replay/counters.h"

#include <math.h>
#include <stdio.h>

static struct profile_counter *counter_of(struct replay *replay, const struct entry_counter *entry)
{
    const struct past_process *process =
        g_hash_table_lookup(replay->processes, GUINT_TO_POINTER(entry->process));
    uint32_t owner = entry->process == 0 ? 0 : process ? process->index : PROFILE_NONE;
    const char *name = replay_string(replay, entry->name);
    if (owner == PROFILE_NONE || !name)
        return NULL;

    char key[48];
    snprintf(key, sizeof key, "%u %p", entry->process, (const void *)name);
    uint32_t index_plus_one = GPOINTER_TO_UINT(g_hash_table_lookup(replay->counters, key));
    if (index_plus_one)
        return profile_counter_at(replay->profile, index_plus_one - 1);

    uint32_t index = profile_add_counter(replay->profile, owner, name);
    g_hash_table_insert(replay->counters, g_strdup(key), GUINT_TO_POINTER(index + 1));
    struct profile_counter *counter = profile_counter_at(replay->profile, index);
    enum counter_unit unit = entry->header.detail;
    counter->unit = profile_intern(replay->profile, unit == UNIT_BYTES   ? "bytes"
                                                    : unit == UNIT_SHARE ? "percent"
                                                                         : "");
    counter->color = profile_intern(replay->profile, !process             ? "ink"
                                                     : unit == UNIT_BYTES ? "orange"
                                                                          : "blue");
    if (!process)
        counter->description = profile_intern(replay->profile, "Of the whole machine");
    return counter;
}

static struct profile_point *last_point(const struct profile_counter *counter)
{
    GArray *points = counter->points;
    return points->len ? &g_array_index(points, struct profile_point, points->len - 1) : NULL;
}

void counters_read(struct replay *replay, const struct entry_counter *entry)
{
    bool is_usable = isfinite(entry->level) && entry->time <= replay->end;
    struct profile_counter *counter = is_usable ? counter_of(replay, entry) : NULL;
    if (!counter)
        return;
    struct profile_point point = {replay_time(replay, MAX(entry->time, replay->begin)),
                                  entry->level};
    struct profile_point *last = last_point(counter);
    if (last && last->time >= point.time)
        last->level = point.level;
    else
        g_array_append_val(counter->points, point);
}

/* The machine's levels are shares, taken at even steps. */
static void add_average(struct profile *profile, const struct profile_counter *counter)
{
    double sum = 0;
    FOR_EACH(const struct profile_point, point, counter->points)
        sum += point->level;
    profile_add_fact(profile, "Machine", counter->name, "%.0f%% on average",
                     100 * sum / counter->points->len);
}

void counters_finish(struct replay *replay)
{
    struct profile *profile = replay->profile;
    FOR_EACH(const struct profile_counter, counter, profile->counters) {
        if (counter->description)
            add_average(profile, counter);
        struct profile_point point = *last_point(counter);
        double end = fmin(profile_process_at(profile, counter->process)->end, profile->meta.end);
        if (end > point.time) {
            point.time = end;
            g_array_append_val(counter->points, point);
        }
    }
}
