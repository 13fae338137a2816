/* The one kind of perf event that Setae opens, and what this machine allows of it. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* The interval, or the shortest that the kernel allows now. */
uint64_t perf_allowed_interval(uint64_t interval);

/* Asks for everything, kernel mode included. */
struct perf_event_attr perf_attributes(uint64_t interval, uint32_t stack_size);

/* Returns a descriptor or a negative errno value. A tid of 0 is the caller. */
int perf_open(const struct perf_event_attr *attributes, int32_t tid, int cpu);
/* The same, for an event that writes to the ring of that CPU's descriptor. */
int perf_open_into(const struct perf_event_attr *attributes, int32_t tid, int cpu, int ring);

/* Like perf_open() on the caller, but first gives up whatever the kernel will not grant. */
int perf_negotiate(struct perf_event_attr *attributes, int cpu);

/*
 * The kernel swaps the events of a task and its child when it switches between them, and an event
 * whose task has ended can no longer be changed. While this descriptor is open, the thread keeps
 * its own events. Returns a negative errno value on failure.
 */
int perf_pin_events(int32_t tid);

/* Why perf_open() gave this errno value, in a few words. Newly allocated. */
char *perf_refusal_text(int code);
