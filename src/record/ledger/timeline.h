/* Books what is learnt of one thread, by the estimator that its records allow for now. */
#pragma once

#include "record/ledger/slices.h"

/* Switches are gained right after a reading, which gives the state to go on from. */
void timeline_set_has_switches(struct slices *slices, bool has_switches, uint64_t time);

/* Something shows that the thread was on a CPU at this time. */
void timeline_seen_running(struct slices *slices, uint64_t time, int cpu);
/* `call_start`: the reading ends a long call that began then; or else TIME_NEVER. */
void timeline_reading(struct slices *slices, uint64_t time, const struct event_accounting *given,
                      uint64_t call_start);
/* Both take over the caller's reference. The second is for a long call that ends now. */
void timeline_wait(struct slices *slices, struct wait *wait);
void timeline_call(struct slices *slices, uint64_t time, const struct event_call *call,
                   struct wait *wait);
/* The kernel says that this thread, by its serial, has ended the current sleep. */
void timeline_waking(struct slices *slices, uint64_t time, uint32_t waker);
void timeline_preempted_in(struct slices *slices, struct stack *stack);

/* From here on, the kernel's totals are another task's: that of a thread that made an exec. */
void timeline_rebase(struct slices *slices, uint64_t time);

/* Books all that is left. `is_exact`: the thread was in its current state right up to `time`. */
void timeline_close(struct slices *slices, uint64_t time, bool is_exact);
