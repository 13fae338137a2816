/* What the process tells the recorder of its life. Outside a recording these do nothing. */
#pragma once

#include "program/runtime/safe/link.h"

/* `start` gives all but the header. */
void report_start(enum record_type type, int32_t tid, const struct record_start *start);

/* `path` is the file that was run, and `arguments` may be NULL. Returns how much is in `packed`. */
size_t image_describe(const char *path, char *const *arguments, char name[16], char *packed);
void report_image(enum record_type type, int32_t pid, const char *path, char *const *arguments,
                  enum obstacle obstacle);

void report_text(enum record_type type, int32_t tid, const char *text);
void report_value(enum record_type type, int32_t tid, int64_t value);

/* Why the timer does not sample this process, or OBSTACLE_NONE when it does. */
void report_sampler(enum obstacle obstacle);

/* The kernel's totals for a thread of this process. */
struct record_accounting thread_own_totals(void);
void report_totals(int32_t tid, const struct record_accounting *totals);
void report_accounting_of(int32_t tid);

/* The number after `key` and any blanks, in a file of /proc. */
bool find_number(const char *text, const char *key, uint64_t *number);

/* The most that this image has had resident. For one caller at a time. */
void report_peak_memory(void);

/* A thread's CPU clock, which works only within its process. 0 means the caller. */
static inline clockid_t thread_cpu_clock(int32_t tid)
{
    return (clockid_t)(~(uint32_t)tid << 3 | 6);
}

/* WIRE_UNKNOWN if the thread has gone. */
uint64_t thread_run_time(int32_t tid);
/* How long it has waited for a CPU, or WIRE_UNKNOWN. 0 means the caller. */
uint64_t thread_run_delay(int32_t tid);
