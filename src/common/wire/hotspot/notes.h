/*
 * A virtual thread that is resumed gets back only its innermost frames. The others stay frozen in
 * chunks on the heap, which change whenever it returns or yields, so they are noted with the stack.
 *
 * The notes hold each chunk, innermost first, as its size in 8 bytes and then its frames, from the
 * two words below the first. A size of 0 ends them, unless they have been cut short.
 */
#pragma once

#include "common/wire/hotspot/objects.h"

/* Offsets in objects. It starts as zeros. */
struct chunk_layout {
    uint64_t continuation_class;
    struct references references;
    uint32_t thread_continuation, first_chunk;
    uint32_t parent, size, sp, frames;
    uint32_t bottom, argument_size; /* a release has one of them */
    bool is_learnt;
};

/* False for as long as the program has made no virtual thread. */
bool hotspot_learn_chunks(struct vm *vm, struct chunk_layout *layout);

/* Of one of the machine's threads. Returns their size, which is 0 if no frame is frozen. */
size_t hotspot_take_notes(struct vm *vm, const struct chunk_layout *layout, uint64_t thread,
                          uint8_t *notes, size_t room);
