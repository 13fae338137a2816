#include "read/render/page/page_counters.h"

#include "common/base/text.h"
#include "read/formats/numbering.h"
#include "read/profile/allocations.h"

#define MOST_NAMES 40
/* A track keeps the highest and the last point of each such part of the time. */
#define SLICES 1000

static void put_point(yajl_gen json, const struct profile *profile,
                      const struct profile_point *point)
{
    json_put_number(json, NULL, to_microsecond(point->time - profile->meta.start));
    json_put_number(json, NULL, to_nanosecond(point->level));
}

static void write_counter(yajl_gen json, const struct profile *profile,
                          const struct profile_counter *counter)
{
    g_autofree char *name = text_for_terminal(counter->name);
    json_begin_object(json, NULL);
    json_put_string(json, "name", name);
    json_put_string(json, "unit", counter->unit);
    json_put_number(json, "process",
                    g_strcmp0(counter->description, COUNTER_OF_MACHINE) ? counter->process : -1.0);
    json_begin_array(json, "points");
    double slice = profile_lifetime(profile, NAN, NAN) / SLICES;
    const struct profile_point *highest = NULL;
    FOR_EACH(const struct profile_point, point, counter->points) {
        highest = highest && highest->level > point->level ? highest : point;
        if (point + 1 != point_end && floor(point[1].time / slice) == floor(point->time / slice))
            continue;
        if (highest != point)
            put_point(json, profile, highest);
        put_point(json, profile, point);
        highest = NULL;
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_live_bytes(yajl_gen json, const struct profile *profile, uint32_t index)
{
    const struct profile_process *process = profile_process_at(profile, index);
    g_autoptr(Column) changes = process_heap_changes(process);
    g_autoptr(Column) points = column_of(struct profile_point);
    struct profile_point point = {0};
    FOR_EACH(const struct heap_change, change, changes) {
        double bytes =
            g_array_index(process->allocations, struct profile_allocation, change->allocation)
                .bytes;
        point = (struct profile_point){change->time,
                                       fmax(point.level + (change->is_free ? -bytes : bytes), 0)};
        column_append(points, &point);
    }
    point.time = fmax(point.time, fmin(process->end, profile->meta.end));
    column_append(points, &point);
    write_counter(
        json, profile,
        &(struct profile_counter){index, "Live allocations", .unit = "bytes", .points = points});
}

void write_page_counters(yajl_gen json, const struct profile *profile)
{
    g_auto(Numbering) names = numbering_create();
    json_begin_array(json, "counters");
    for (uint32_t i = 0; i < profile->processes->len; i++) {
        if (profile_process_at(profile, i)->allocations)
            write_live_bytes(json, profile, i);
    }
    FOR_EACH(const struct profile_counter, counter, profile->counters) {
        if (counter->points->len && number_of(&names, counter->name) < MOST_NAMES)
            write_counter(json, profile, counter);
    }
    json_end_array(json);
    json_put_number(json, "countersLeftOut", MAX(names.keys->len, MOST_NAMES) - MOST_NAMES);
}
