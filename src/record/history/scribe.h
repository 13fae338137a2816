/* Writes facts into a history, along with whatever they refer to that the open chunk lacks. */
#pragma once

#include "common/events/task.h"
#include "record/history/dictionary.h"

struct scribe *scribe_create(struct history *history, module_describer *describe, void *context);
void scribe_destroy(struct scribe *scribe);

void scribe_process(struct scribe *scribe, const struct process_info *process);
void scribe_birth(struct scribe *scribe, const struct thread_info *thread);
void scribe_thread(struct scribe *scribe, const struct thread_info *thread);
/* `type` is ENTRY_STRETCH or ENTRY_ONGOING. */
void scribe_stretch(struct scribe *scribe, enum entry_type type, const struct thread_info *thread,
                    const struct stretch *stretch);

/* `thread` shows the marker. `stack` may be NULL. */
void scribe_marker(struct scribe *scribe, const struct thread_info *thread,
                   const struct marker *marker, struct stack *stack);
/* Those that are stored as they come: edges, levels, blocks, files, loads and losses. */
void scribe_event(struct scribe *scribe, const struct event *event);
void scribe_trouble(struct scribe *scribe, uint8_t kind, uint64_t start, uint64_t end,
                    uint64_t count);
void scribe_pause(struct scribe *scribe, uint64_t start, uint64_t end);
/* Also writes down what the history has lost for lack of room. */
void scribe_clock(struct scribe *scribe, uint64_t time);
