/* Stacks for markers. */
#pragma once

#include "program/runtime/safe/sample.h"
#include "setae.h"

struct setae_stack {
    struct wire_capture capture; /* followed by its bytes */
};

/* The registers of a caller of the library, whose frames stay put for the length of the call. */
typedef struct wire_stack caller_state;

/* Fills in *capture, and up to `room` bytes behind it. Returns the size of both together. */
size_t capture_write(struct thread *thread, const caller_state *caller,
                     struct wire_capture *capture, size_t room);

setae_stack *capture_create(const caller_state *caller);
void capture_destroy(setae_stack *stack);
