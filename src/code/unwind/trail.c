#include "code/unwind/trail.h"

#include "code/unwind/recovery.h"

void trail_follow(struct trail *trail, const struct walk *walk, struct frame_state state,
                  size_t limit)
{
    for (trail->end = STEP_DONE; trail->end == STEP_DONE && trail->count < limit;) {
        struct native_frame *frame = &trail->frames[trail->count++];
        struct frame_state before = state;
        trail->end = step(walk, &state, frame);
        if (trail->end == STEP_NEEDS_FRAME_POINTER && recover_frame_pointer(walk, &state, frame)) {
            before = state;
            trail->end = step(walk, &state, frame);
        }
        if (trail->end == STEP_DONE)
            trail->last_left = before;
    }
}
