/* What the process tells the recorder of its life. Outside a recording these do nothing. */
#pragma once

#include "program/runtime/safe/draft.h"

/* `start` gives all but the header. */
void report_start(enum record_type type, int32_t tid, const struct record_start *start);

struct image_facts {
    const char *name;       /* the path by which it is run */
    char *const *arguments; /* may be NULL */
    const char *path;       /* for an attempt: absolute, or NULL */
    enum obstacle obstacle;
    uint64_t ticks;
};

/* Returns how much is in `packed`. */
size_t image_describe(const struct image_facts *image, char name[16], char *packed);
void report_image(enum record_type type, int32_t pid, const struct image_facts *image);

void report_text(enum record_type type, int32_t tid, const char *text);
void report_value(enum record_type type, int32_t tid, int64_t value);

/* Why the timer does not sample this process, or OBSTACLE_NONE when it does. */
void report_sampler(enum obstacle obstacle);

/* The kernel's totals for the calling thread. */
struct record_accounting thread_own_totals(void);
void report_totals(int32_t tid, const struct record_accounting *totals);

/* A thread's CPU clock, which works only within its process. 0 means the caller. */
static inline clockid_t thread_cpu_clock(int32_t tid)
{
    return (clockid_t)(~(uint32_t)tid << 3 | 6);
}

/* WIRE_UNKNOWN if the thread has gone. */
uint64_t thread_run_time(int32_t tid);
