/*
 * Keeps what happens during a pause out of the history. News comes up to seconds late, so recent
 * pauses are remembered, each with the tasks as they were when it began.
 */
#pragma once

#include "common/events/task.h"

struct pauses *pauses_create(void);
void pauses_destroy(struct pauses *pauses);

/* After a pause begins, every living thread must be noted with that time. */
void pauses_begin(struct pauses *pauses, uint64_t now);
void pauses_end(struct pauses *pauses, uint64_t now);
void pauses_forget_old(struct pauses *pauses, uint64_t now);

/* For each change to a task. `thread` may be NULL. */
void pauses_note(struct pauses *pauses, const struct process_info *process,
                 const struct thread_info *thread, uint64_t time);

/* Whether one pause holds all this time. TIME_NEVER is within one that lasts. */
bool pauses_cover(const struct pauses *pauses, uint64_t start, uint64_t end);

/*
 * What may be said of a task. One that is in a pause, or ended in one, is as it was before, but for
 * its end. NULL if it was born there too. The answer is valid until the next call.
 */
const struct process_info *pauses_process(struct pauses *pauses,
                                          const struct process_info *process);
const struct thread_info *pauses_thread(struct pauses *pauses, const struct thread_info *thread);
