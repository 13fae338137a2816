/*
 * Steps through V8's code on x86-64. Its frames are chained by rbp, but much of its time is spent
 * in code that has made none, and following the chain from there would skip the calling function.
 */
#pragma once

#include "code/unwind/step.h"

struct v8_stepper *v8_stepper_create(int32_t pid);
void v8_stepper_destroy(struct v8_stepper *stepper);

/* For struct walk, with a stepper as its context. */
bool v8_step(const struct walk *walk, const struct frame_state *state, struct native_frame *frame,
             struct frame_state *caller, enum step_result *result);
