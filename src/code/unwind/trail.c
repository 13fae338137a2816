#include "code/unwind/trail.h"

#include "code/unwind/recovery.h"

void trail_follow(struct trail *trail, const struct walk *walk, struct frame_state first,
                  size_t limit)
{
    /* They are large, so they take turns and are never copied. */
    struct frame_state states[3];
    const struct frame_state *last_left = NULL;
    unsigned now = 0;
    states[now] = first;
    for (trail->end = STEP_DONE; trail->end == STEP_DONE && trail->count < limit;) {
        struct native_frame *frame = &trail->frames[trail->count++];
        struct frame_state *state = &states[now], *caller = &states[(now + 1) % 3];
        trail->end = step_to(walk, state, frame, caller);
        if (trail->end == STEP_NEEDS_FRAME_POINTER && recover_frame_pointer(walk, state, frame))
            trail->end = step_to(walk, state, frame, caller);
        if (trail->end == STEP_DONE) {
            last_left = state;
            now = (now + 1) % 3;
        }
    }
    if (last_left)
        trail->last_left = *last_left;
}
