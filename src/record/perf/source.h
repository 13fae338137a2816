/* The source behind perf events: one ring per online CPU, which every recorded thread writes to. */
#pragma once

#include <glib.h>

#include "common/events/source.h"

struct perf_source_options {
    uint64_t interval;
    uint32_t stack_size;
    bool follows_exec; /* a child of the caller is recorded from its exec on */
};

/* The error's message says only why perf events cannot be had. */
struct perf_source *perf_source_create(const struct perf_source_options *options, GError **error);
void perf_source_destroy(struct perf_source *perf);

struct source *perf_source_events(struct perf_source *perf);

/* Lets this many threads, the caller among them, unwind samples whenever many are waiting. */
void perf_source_use_workers(struct perf_source *perf, unsigned count,
                             struct early_unwinder unwinder);
uint64_t perf_source_early_stacks_used(const struct perf_source *perf);

/* Records a thread and all that it creates from now on. Returns 0 or an errno value. */
int perf_source_attach(struct perf_source *perf, int32_t tid);

/* What perf_source_attach() would say, with no effect. */
int perf_source_probe(const struct perf_source *perf, int32_t tid);

bool perf_source_sees_kernel(const struct perf_source *perf);

/* Of each CPU's ring, in bytes. The locked-memory limit may have kept it smaller. */
struct ring_size {
    size_t wanted, granted;
};

struct ring_size perf_source_ring_size(const struct perf_source *perf);

/* Readable when a ring should be drained ahead of time. */
int perf_source_descriptor(const struct perf_source *perf);

/* No thread is sampled any more. */
void perf_source_stop(struct perf_source *perf);

/* Takes the events that have passed the stages, to learn how long tasks live. */
void perf_source_accept(struct perf_source *perf, const struct event *event);

/* Chooses the sampling period of the tasks that are born from now on, and follows new CPUs. */
void perf_source_adjust(struct perf_source *perf, uint64_t now);
