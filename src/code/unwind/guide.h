/*
 * What helps the unwinder with the runtimes of other languages. It is told of each process's
 * binaries, steps through frames that have no unwind tables, and adds frames of its own.
 */
#pragma once

#include "code/unwind/added_frames.h"
#include "code/unwind/address_space.h"
#include "code/unwind/step.h"

struct unwind_guide {
    /* A file's code has been mapped, perhaps not for the first time. */
    void (*mapped)(void *context, int32_t pid, const struct code_mapping *mapping);
    void (*forked)(void *context, int32_t parent_pid, int32_t child_pid);
    /* For exec and exit alike. */
    void (*forgotten)(void *context, int32_t pid);

    /* Whether the two below do anything for the process. It changes nothing. */
    bool (*knows)(void *context, int32_t pid);
    /* Before a snapshot of the process is unwound. It may set the walk's `own_step`. */
    void (*prepare)(void *context, int32_t pid, struct walk *walk);
    void (*add_frames)(void *context, int32_t pid, struct added_frames *added);
    void *context;
};
