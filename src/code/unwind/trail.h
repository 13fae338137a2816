/* The frames that a walk has found so far, leaf first. */
#pragma once

#include "code/unwind/step.h"

#define DEPTH_LIMIT 8192

struct trail {
    struct native_frame frames[DEPTH_LIMIT];
    size_t count;
    enum step_result end;
    struct frame_state last_left; /* of the last frame whose caller was found */
};

/* Adds frames, from that of `first` on, until there are `limit` or a step fails. */
void trail_follow(struct trail *trail, const struct walk *walk, struct frame_state first,
                  size_t limit);
