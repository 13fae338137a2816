/* The stage that follows each process's code, and gives a stack to each event with a snapshot. */
#pragma once

#include "code/binary/store.h"
#include "common/events/event.h"

/* Unless `reads_processes`, it goes by the events alone, as it must for a stored stream. */
struct stacks *stacks_create(struct binary_store *binaries, bool reads_processes,
                             struct event_sink next);
void stacks_destroy(struct stacks *stacks);

/*
 * Before the first event, and only if it reads processes: stacks are to have script frames. The
 * names that runtimes have for their threads go to the sink, which must not call back.
 */
void stacks_find_scripts(struct stacks *stacks, struct event_sink names);
/* For a note_taker. */
void stacks_take_notes(void *stacks, int32_t pid, int32_t tid, struct snapshot *snapshot);
/* For an early_unwinder. */
struct early_stack *stacks_unwind_early(void *stacks, int32_t pid, const struct snapshot *snapshot);
/* Or what it has learnt of code that no longer runs would add up for hours. */
void stacks_begin_segment(struct stacks *stacks);
/* The list ends in NULL. */
const char *const *stacks_script_notices(const struct stacks *stacks);

void stacks_accept(void *stacks, const struct event *event);
