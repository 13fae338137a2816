#include "record/poller/return_slots.h"

#include <glib.h>

#define PAGE_OFFSET 0xfff

static uint32_t depth_in_user_mode(const struct snapshot *snapshot, const struct stack *stack)
{
    uint32_t depth = stack->depth;
    while (depth && snapshot->kernel_frame_count && stack->frames[depth - 1].address >> 56 == 0xff)
        depth--;
    return depth;
}

/* Code is loaded at whole pages, so the callers' places within a page tell their words. */
unsigned return_slots_find(const struct snapshot *snapshot, const struct stack *stack,
                           struct return_slot slots[MOST_RETURN_SLOTS])
{
    unsigned count = 0;
    uint64_t at = snapshot->sp, end = at + RETURN_SLOTS_SPAN;
    for (int i = (int)depth_in_user_mode(snapshot, stack) - 2; i >= 0 && count < MOST_RETURN_SLOTS;
         i--) {
        const struct frame *frame = &stack->frames[i];
        if (frame->module == MODULE_LABEL || frame->module == MODULE_SCRIPT)
            continue;
        uint64_t word = 0;
        for (; word <= PAGE_OFFSET || ((word - 1 - frame->address) & PAGE_OFFSET);
             at += sizeof word) {
            if (at >= end || !snapshot_read(snapshot, at, &word))
                return count;
        }
        slots[count++] = (struct return_slot){at - sizeof word, word};
    }
    return count;
}
