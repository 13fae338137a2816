/*
 * Steps through V8's code on x86-64. Its frames are chained by rbp, but much of its time is spent
 * in code that has made none. That does not matter where functions are known by their frames. Those
 * of WebAssembly and of a perf map are known by their code, and the chain would skip the caller.
 */
#pragma once

#include "code/languages/node/wasm.h"
#include "code/unwind/step.h"

struct v8_stepper *v8_stepper_create(int32_t pid, struct wasm_modules *wasm);
void v8_stepper_destroy(struct v8_stepper *stepper);

/* For struct walk, with a stepper as its context. */
bool v8_step(const struct walk *walk, const struct frame_state *state, struct native_frame *frame,
             struct frame_state *caller, enum step_result *result);
