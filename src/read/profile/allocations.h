/* Sampled allocations, and what they add up to. */
#pragma once

#include "read/profile/profile.h"

#define FRAME_JAVA_HEAP "[Java heap]"
#define FRAME_V8_HEAP "[V8 heap]"

struct profile_allocation {
    double start, end;   /* end is NAN if it was never freed */
    double bytes, count; /* that the sample stands for */
    uint32_t stack;
    int32_t tid;     /* 0 if the profile does not know the thread */
    bool is_carried; /* it is live from `start`, but was made earlier */
};

enum measure {
    MEASURE_TIME,
    MEASURE_ALLOCATED,
    MEASURE_LIVE, /* at the end of the profile, or of the process */
    MEASURE_PEAK, /* live when its process held most */
    MEASURE_COUNT,
};

bool measure_parse(const char *name, enum measure *measure, GError **error);
/* "allocated", "live at the end"... */
const char *measure_text(enum measure measure);

void process_add_allocation(struct profile_process *process,
                            const struct profile_allocation *allocation);
/* Puts them in order, after additions that were not. */
void process_sort_allocations(struct profile_process *process);

/* Whether the recording sampled allocations, even if it saw none. */
bool profile_samples_allocations(const struct profile *profile);
/* Whether some process's allocator could be seen, so that no bytes means none. */
bool profile_knows_allocations(const struct profile *profile);

/* An allocation or a free, as a change of the bytes that are live. */
struct heap_change {
    double time;
    uint32_t allocation; /* its index in the process's */
    bool is_free;
};

/* In time order. */
Column *process_heap_changes(const struct profile_process *process);

/* The most that its allocations held at once. */
double process_peak_bytes(const struct profile_process *process);

struct memory_sums {
    double bytes[MEASURE_COUNT], counts[MEASURE_COUNT];
};

void memory_sums_add(struct memory_sums *sums, const struct memory_sums *more);

/* What one thread allocated with one stack. */
struct memory_row {
    const struct profile_thread *thread; /* the main one, for a thread that is not in the profile */
    uint32_t stack;
    struct memory_sums sums;
};

GArray *profile_memory_rows(const struct profile *profile);

/* Replaces every thread's samples by rows whose weights are bytes, for what draws call trees. */
void profile_weigh_by(struct profile *profile, enum measure measure);

/* The function nearest to the leaf that is no mere wrapper of the allocator. */
uint32_t allocation_site(const struct profile *profile, uint32_t stack);

struct function_memory {
    uint32_t function;
    struct memory_sums total, own; /* with its callees, and as the allocation's site */
};

/* Of one process, or of all for PROFILE_NONE. Sorted by their own bytes in this measure. */
GArray *profile_memory_by_function(const struct profile *profile, uint32_t process,
                                   enum measure order);
