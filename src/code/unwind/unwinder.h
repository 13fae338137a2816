/* Follows each process's code mappings over time, and turns snapshots into stacks. */
#pragma once

#include "code/binary/store.h"
#include "code/unwind/completion.h"
#include "common/events/event.h"

struct unwinder *unwinder_create(struct binary_store *binaries);
void unwinder_destroy(struct unwinder *unwinder);

/* Before the first mapping. The guide is copied. */
struct unwind_guide;
void unwinder_set_guide(struct unwinder *unwinder, const struct unwind_guide *guide);

/* Whether any mapping of its current image has been told of. */
bool unwinder_knows_process(const struct unwinder *unwinder, int32_t pid);

/* A mapping that is already known changes nothing, and costs little. */
void unwinder_map(struct unwinder *unwinder, int32_t pid, uint64_t time,
                  const struct event_mapping *mapping);
void unwinder_unmap(struct unwinder *unwinder, int32_t pid, uint64_t time, uint64_t start,
                    uint64_t end);
void unwinder_fork(struct unwinder *unwinder, int32_t parent_pid, int32_t child_pid);
/* For exec and exit alike: the process's mappings are gone. */
void unwinder_forget(struct unwinder *unwinder, int32_t pid, uint64_t time);
void unwinder_forget_thread(struct unwinder *unwinder, uint32_t serial);
/* Forgets what it can work out again when it is needed. */
void unwinder_shed(struct unwinder *unwinder);

/*
 * Returns a new stack with its added and kernel frames; its depth may be 0. The snapshot is
 * untrusted. *left_known_code is set if unwinding ended at an address in no known mapping, so that
 * the caller can refresh the mappings and try again.
 */
struct stack *unwinder_unwind(struct unwinder *unwinder, int32_t pid, struct stack_owner owner,
                              const struct snapshot *snapshot, bool *left_known_code);

/*
 * For a snapshot's `early`, which spares unwinder_unwind() most of its work. Any number of threads
 * may call this at once, while none calls the rest. NULL unless the stack is native and plain.
 */
struct early_stack *unwinder_unwind_early(const struct unwinder *unwinder, int32_t pid,
                                          const struct snapshot *snapshot);

/* Where a variable of the process lies in its module. The module is MODULE_NONE if in none. */
struct frame unwinder_locate(const struct unwinder *unwinder, int32_t pid, uint64_t address);
