#include "read/formats/firefox/counter_rows.h"

#include "read/formats/json_writer.h"

/* A pause is long from this share of the profile on, which is about a pixel. */
#define LONG_PAUSE 0.001

GArray *counter_rows_of(const struct profile *profile, const struct profile_counter *counter)
{
    GArray *rows = array_of(struct counter_row);
    double pause = LONG_PAUSE * profile_lifetime(profile, NAN, NAN);
    struct counter_row last = {-INFINITY};
    FOR_EACH(const struct profile_point, point, counter->points) {
        double time = to_nanosecond(point->time), level = rint(point->level * 1e6) / 1e6;
        double change = rint((level - last.level) * 1e6) / 1e6;
        if (time - last.time > pause && (change || !rows->len))
            g_array_append_vals(rows, &(struct counter_row){time, 0, last.level}, 1);
        last = (struct counter_row){time, change, level};
        g_array_append_val(rows, last);
    }
    return rows;
}
