/* Processes whose resident memory grew much, and steadily. It reads the profile's counters. */
#include "common/base/text.h"
#include "read/findings/findings.h"
#include "read/profile/allocations.h"

#define LEAST_GROWTH (100 << 20)
#define LEAST_POINTS 5
#define MOST_FINDINGS 3
/* Each part of the time must bring at least this share of the growth. */
#define PARTS 4
#define LEAST_SHARE_OF_PART 0.08

struct growth {
    uint32_t process;
    struct profile_point first, last;
};

static double level_at(const GArray *points, double time)
{
    double level = 0;
    FOR_EACH(const struct profile_point, point, points)
        level = point->time <= time ? point->level : level;
    return level;
}

static double amount_of(const struct growth *growth)
{
    return growth->last.level - growth->first.level;
}

/* It runs from the first level to the highest, after which a little time may go to tearing down. */
static bool find_growth(const GArray *points, struct growth *growth)
{
    if (points->len < LEAST_POINTS)
        return false;
    growth->first = growth->last = g_array_index(points, struct profile_point, 0);
    FOR_EACH(const struct profile_point, point, points)
        growth->last = point->level > growth->last.level ? *point : growth->last;
    double length = growth->last.time - growth->first.time;
    double end = g_array_index(points, struct profile_point, points->len - 1).time;
    bool is_steady = amount_of(growth) >= LEAST_GROWTH && end - growth->last.time <= length / 4;
    for (int part = 1; is_steady && part <= PARTS; part++) {
        double until =
            part == PARTS ? growth->last.time : growth->first.time + length * part / PARTS;
        is_steady = level_at(points, until) -
                        level_at(points, growth->first.time + length * (part - 1) / PARTS) >=
                    LEAST_SHARE_OF_PART * amount_of(growth);
    }
    return is_steady;
}

static void append_cause(GString *text, const struct profile *profile, const struct growth *growth)
{
    if (!(profile_process_at(profile, growth->process)->allocation_interval > 0)) {
        g_string_append(text, " To see what holds it, record with --memory.");
        return;
    }
    g_autoptr(GArray) functions =
        profile_memory_by_function(profile, growth->process, MEASURE_PEAK);
    const struct function_memory *first = (void *)functions->data;
    if (!functions->len || first->own.bytes[MEASURE_PEAK] < amount_of(growth) / 10)
        return;
    g_autofree char *held = text_from_bytes(first->own.bytes[MEASURE_PEAK]);
    g_string_append_printf(text, " At its peak, %s held %s.",
                           profile_function_at(profile, first->function)->name, held);
}

static void add_finding(struct profile *profile, const struct growth *growth)
{
    const struct profile_process *process = profile_process_at(profile, growth->process);
    g_autofree char *from = text_from_bytes(growth->first.level);
    g_autofree char *to = text_from_bytes(growth->last.level);
    g_autofree char *time = text_from_milliseconds(growth->last.time - growth->first.time);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s (%d) grew steadily, from %s to %s resident in %s.", process->name,
                    process->pid, from, to, time);
    append_cause(text, profile, growth);
    profile_add_finding(
        profile, &(struct profile_finding){"memory-growth", process->pid, .text = text->str});
}

static int compare_largest_first(const void *a, const void *b)
{
    return (amount_of(a) < amount_of(b)) - (amount_of(a) > amount_of(b));
}

static void finish(void *past)
{
    struct profile *profile = ((struct past *)past)->profile;
    g_autoptr(GArray) found = array_of(struct growth);
    FOR_EACH(const struct profile_counter, counter, profile->counters) {
        struct growth growth = {counter->process};
        if (g_str_equal(counter->name, "Resident memory") && find_growth(counter->points, &growth))
            g_array_append_val(found, growth);
    }
    g_array_sort(found, compare_largest_first);
    for (unsigned i = 0; i < MIN(found->len, MOST_FINDINGS); i++)
        add_finding(profile, &g_array_index(found, struct growth, i));
}

const struct consumer memory_growth_consumer = {.finish = finish};
