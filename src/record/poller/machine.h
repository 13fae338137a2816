/* The machine around the recording: its CPUs, their load, and who else uses them. */
#pragma once

#include <glib.h>

#include "common/events/event.h"

struct machine_facts {
    char *cpu_name;    /* NULL if it is not available */
    int physical_cpus; /* 0 if it is not available */
    int logical_cpus;
};

struct machine_facts machine_facts_read(void);

struct machine *machine_create(const struct event_sink *sink);
void machine_destroy(struct machine *machine);

/* Emits each CPU's load since the previous call, and the machine's counters. */
void machine_poll_load(struct machine *machine, uint64_t now);
/* Whether that call found their files. */
bool machine_knows_load(const struct machine *machine);
bool machine_knows_pressure(const struct machine *machine);

typedef bool process_test(void *context, int32_t pid);

/*
 * While `is_wanted`, emits the CPU time that each busy process has used between calls, but for
 * those that `is_recorded` claims. It passes over calls so as to stay cheap.
 */
void machine_poll_outsiders(struct machine *machine, uint64_t now, bool is_wanted,
                            process_test *is_recorded, void *context);
