/* Processes whose resident memory grew much, and steadily. It reads the profile's counters. */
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

static double level_at(const Column *points, double time)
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
static bool find_growth(const Column *points, struct growth *growth)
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

static void add_cause(struct profile *profile, const struct growth *growth)
{
    if (!(profile_process_at(profile, growth->process)->allocation_interval > 0)) {
        ADD_CLUE(profile, CLUE_NO_HEAP);
        return;
    }
    g_autoptr(GArray) functions =
        profile_memory_by_function(profile, growth->process, MEASURE_PEAK);
    const struct function_memory *first = (void *)functions->data;
    if (functions->len && first->own.bytes[MEASURE_PEAK] >= amount_of(growth) / 10)
        ADD_CLUE(profile, CLUE_FUNCTION,
                 .name = profile_function_at(profile, first->function)->name,
                 .amount = first->own.bytes[MEASURE_PEAK]);
}

static void add_finding(struct profile *profile, const struct growth *growth)
{
    ADD_CLUE(profile, CLUE_BEFORE, .amount = growth->first.level);
    ADD_CLUE(profile, CLUE_AFTER, .amount = growth->last.level);
    ADD_CLUE(profile, CLUE_DURATION, .amount = growth->last.time - growth->first.time);
    add_cause(profile, growth);
    const struct profile_process *process = profile_process_at(profile, growth->process);
    profile_add_finding(profile, (struct profile_finding){FINDING_MEMORY_GROWTH, process->pid,
                                                          .process = process->id});
}

DEFINE_ORDER(compare_largest_first, struct growth, COMPARE(amount_of(b), amount_of(a)))

static void finish(void *past)
{
    struct profile *profile = ((struct past *)past)->profile;
    g_autoptr(GArray) found = array_of(struct growth);
    FOR_EACH(const struct profile_counter, counter, profile->counters) {
        struct growth growth = {counter->process};
        if (g_str_equal(counter->name, COUNTER_NAME_RESIDENT) &&
            find_growth(counter->points, &growth))
            g_array_append_val(found, growth);
    }
    g_array_sort(found, compare_largest_first);
    for (unsigned i = 0; i < MIN(found->len, MOST_FINDINGS); i++)
        add_finding(profile, &g_array_index(found, struct growth, i));
}

const struct consumer memory_growth_consumer = {.finish = finish};
