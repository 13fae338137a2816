/* Counter entries as the profile's tracks. The machine's go with the first process. */
#include <math.h>

#include "read/profile_builder/consumers.h"

struct counters {
    struct past *past;
    GHashTable *indexes; /* plus one, by name and then by process */
};

static void *create(struct past *past)
{
    return kept_struct(past->keeper, struct counters, past, kept_map(past->keeper, NULL));
}

static struct profile_counter *counter_of(struct counters *counters,
                                          const struct entry_counter *entry)
{
    struct past *past = counters->past;
    const struct past_process *process = past_any_process(past, entry->process);
    uint32_t owner = entry->process == 0 ? 0 : process ? process->index : PROFILE_NONE;
    const char *name = past_string(past, entry->name);
    if (owner == PROFILE_NONE || !name)
        return NULL;

    GHashTable *indexes = g_hash_table_lookup(counters->indexes, name);
    if (!indexes)
        g_hash_table_insert(counters->indexes, (char *)name,
                            indexes = kept_map(past->keeper, NULL));
    uint32_t index_plus_one = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, process));
    if (index_plus_one)
        return profile_counter_at(past->profile, index_plus_one - 1);

    uint32_t index = profile_add_counter(past->profile, owner, name);
    g_hash_table_insert(indexes, (void *)process, GUINT_TO_POINTER(index + 1));
    struct profile_counter *counter = profile_counter_at(past->profile, index);
    enum counter_unit unit = entry->header.detail;
    counter->unit = profile_intern(past->profile, unit == UNIT_BYTES   ? "bytes"
                                                  : unit == UNIT_SHARE ? "percent"
                                                                       : "");
    counter->color = profile_intern(past->profile, !process             ? "ink"
                                                   : unit == UNIT_BYTES ? "orange"
                                                                        : "blue");
    if (!process)
        counter->description = profile_intern(past->profile, COUNTER_OF_MACHINE);
    return counter;
}

static void read_entry(void *self, const struct entry_header *header)
{
    const struct past *past = ((struct counters *)self)->past;
    const struct entry_counter *entry = (const void *)header;
    bool is_usable = header->type == ENTRY_COUNTER && header->detail != UNIT_PEAK_MEMORY &&
                     isfinite(entry->level) && entry->time <= past->end;
    struct profile_counter *counter = is_usable ? counter_of(self, entry) : NULL;
    if (!counter)
        return;
    struct profile_point point = {past_time(past, MAX(entry->time, past->begin)), entry->level};
    struct profile_point *last = column_last(counter->points);
    if (last && last->time >= point.time)
        last->level = point.level;
    else
        column_append(counter->points, &point);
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

/* Carries each level on to the end of its process. */
static void finish(void *counters)
{
    struct profile *profile = ((struct counters *)counters)->past->profile;
    FOR_EACH(const struct profile_counter, counter, profile->counters) {
        if (counter->description)
            add_average(profile, counter);
        struct profile_point point = *(struct profile_point *)column_last(counter->points);
        double end = fmin(profile_process_at(profile, counter->process)->end, profile->meta.end);
        if (end > point.time) {
            point.time = end;
            column_append(counter->points, &point);
        }
    }
}

const struct consumer counters_consumer = {create, .read = read_entry, .finish = finish};
