#include "code/binary/layout.h"

#define DEPTH_LIMIT (1 << 30)

/* The depth at `offset` from sp, or 0 if that is not known to be in the frame. */
static int32_t place_of(const struct frame_layout *layout, int32_t offset)
{
    int64_t place = (int64_t)layout->depth - offset;
    return layout->depth != DEPTH_UNKNOWN && place > 0 && place < DEPTH_LIMIT ? (int32_t)place : 0;
}

static bool move_stack(struct frame_layout *layout, const struct instruction *instruction)
{
    int64_t from = layout->depth;
    if (instruction->stack_move == STACK_FROM_FRAME_POINTER && layout->has_record)
        from = layout->frame_pointer_at;
    else if (instruction->stack_move != STACK_FROM_ITSELF)
        from = instruction->other && instruction->other == layout->copied_to ? layout->copied_depth
                                                                             : DEPTH_UNKNOWN;
    /* GCC may drop pushed arguments by going back to a copy. With a record, none is needed. */
    else if (instruction->other) {
        layout->copied_to = instruction->other;
        layout->copied_depth = place_of(layout, instruction->other_offset) ?: DEPTH_UNKNOWN;
    }
    int64_t depth = from - instruction->stack_offset;
    layout->depth = from == DEPTH_UNKNOWN ? DEPTH_UNKNOWN : (int32_t)depth;
    return from == DEPTH_UNKNOWN || (depth >= 0 && depth < DEPTH_LIMIT);
}

/* Only the first store saves the caller's value. Later ones spill the function's own. */
static void follow_register(int32_t *saved_at, enum register_use use, int32_t place)
{
    if (use == USE_STORE && !*saved_at)
        *saved_at = place;
    else if (use == USE_LOAD && *saved_at == place)
        *saved_at = 0;
}

bool layout_advance(struct frame_layout *layout, const struct frame_layout *entry,
                    const struct instruction *instruction)
{
    if (layout->is_outermost)
        return true;
    enum register_use use = instruction->frame_pointer.use;
    /* The ABIs mark a thread's first frame by a zero there. Any other would have saved it first. */
    if (use == USE_CLEAR && !layout->frame_pointer_at && layout->depth == entry->depth) {
        *layout = (struct frame_layout){.is_outermost = true};
        return true;
    }
    /* That is the prologue of another function. */
    if (use == USE_POINT && layout->has_record)
        return false;
    if (!move_stack(layout, instruction))
        return false;

    int32_t place = place_of(layout, instruction->frame_pointer.offset);
    follow_register(&layout->frame_pointer_at, use, place);
    bool had_record = layout->has_record;
    if (use != USE_NONE && use != USE_STORE)
        layout->has_record = use == USE_POINT && place && place == layout->frame_pointer_at;
    if (layout->has_record)
        layout->copied_to = layout->copied_depth = 0;
    follow_register(&layout->return_address_at, instruction->link.use,
                    place_of(layout, instruction->link.offset));
    return !had_record || layout_finds_caller(layout);
}
