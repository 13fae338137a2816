/* The kernel's records, as perf_attributes() asks for them, turned into events. */
#pragma once

#include <linux/perf_event.h>

#include "common/events/event.h"

#define PERF_SAMPLE_LAYOUT                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | \
     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* The general registers, the stack pointer and the pc, as bits numbered by asm/perf_regs.h. */
#ifdef __x86_64__
#define PERF_REGISTERS UINT64_C(0xff01ff)
#else
#define PERF_REGISTERS UINT64_C(0x1ffffffff)
#endif

/* Where in a record its time is. */
static inline size_t perf_record_time_offset(const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_SAMPLE ? sizeof *record + 8 : record->size - 8u;
}

struct perf_sample {
    int32_t pid, tid;
    uint64_t period;
    struct snapshot snapshot; /* points into the record */
};

void perf_sample_decode(const struct perf_event_header *record, struct perf_sample *sample);

/* Any record but a sample. `previous_sample` is the time of this CPU's last sample, which bounds a
 * loss. */
void perf_record_decode(const struct perf_event_header *record, uint64_t time, int cpu,
                        uint64_t previous_sample, const struct event_sink *sink);
