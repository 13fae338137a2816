/*
 * Completes a stack that is deeper than its copy. A frame is known by its function and its address
 * on the stack. Its caller is the one that the same thread's earlier stacks, or its memory a moment
 * later, show above that very frame, unless any two of them have differed in that caller.
 */
#pragma once

#include "code/unwind/trail.h"

struct stack_owner {
    uint32_t serial; /* never reused; 0 if the thread is not known */
    int32_t tid;     /* 0 if its memory may not be read */
};

/* A whole stack that is not this deep is not worth remembering. */
static inline bool completion_remembers(const struct native_frame *frames, size_t count)
{
    return frames[count - 1].sp - frames[0].sp >= (8 << 10);
}

struct completion *completion_create(void);
void completion_destroy(struct completion *completion);

/* Forgets the callers that have not been seen since the last call, unless they cast doubt. */
void completion_shed(struct completion *completion);
/* For a thread that has ended. */
void completion_forget(struct completion *completion, uint32_t serial);

/* Learns from the trail, and extends it to the root if it ended past the copy. */
void completion_apply(struct completion *completion, struct stack_owner owner,
                      const struct walk *walk, struct trail *trail);
