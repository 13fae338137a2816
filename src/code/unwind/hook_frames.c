#include "code/unwind/hook_frames.h"

static uint64_t own_address(const struct native_frame *frame)
{
    return frame->location.address + frame->binary->first_address;
}

static bool is_waiting_hook(const struct native_frame *frame)
{
    return frame->binary && range_contains(frame->binary->waiting_hooks, own_address(frame));
}

static bool is_hook(const struct native_frame *frame)
{
    return is_waiting_hook(frame) ||
           (frame->binary && range_contains(frame->binary->hooks, own_address(frame)));
}

bool hook_frames_remove(const struct address_space *space, const struct snapshot *snapshot,
                        struct native_frame *frames, size_t *count)
{
    size_t leaf = 0, kept = 0;
    while (snapshot->callee && leaf < *count && !is_hook(&frames[leaf]))
        leaf++;
    bool can_wait = false;
    for (size_t i = leaf; i < *count; i++) {
        can_wait |= is_waiting_hook(&frames[i]);
        if (i != leaf && is_hook(&frames[i]))
            continue;
        if (kept++ != i)
            frames[kept - 1] = frames[i];
    }
    *count = kept;
    struct frame callee = {0};
    if (snapshot->callee && kept)
        callee = address_space_locate(space, snapshot->callee);
    if (callee.module != MODULE_NONE)
        frames[0].location = callee;
    return can_wait;
}
