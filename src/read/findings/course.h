/* How one thread's time was spent, as far as findings ask. */
#pragma once

#include "read/history_decoder/past.h"

struct course {
    const struct past_thread *thread;
    bool was_traced;
    struct past_stretch latest; /* joined with those of the same activity before it */
    struct past_stretch longest_lock_wait;
    uint64_t time_in[ACTIVITY_COUNT], longest[ACTIVITY_COUNT], lock_time;
    GArray *starvation; /* intervals, joined across brief turns on a CPU */
    GArray *gaps;       /* the long stretches in which it was kept from the CPU */
};

struct course *course_create(Keeper *keeper, const struct past_thread *thread);
void course_add(struct course *course, const struct past_stretch *stretch);
/* After the last stretch. */
void course_close(struct course *course);
