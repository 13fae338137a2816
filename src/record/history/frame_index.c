#include "record/history/frame_index.h"

#include "common/base/keys.h"

#define FIRST_SIZE 256

struct __attribute__((packed, aligned(4))) frame_slot {
    uint64_t address;
    uint32_t module, caller;
    uint32_t number; /* 0 while the slot is free */
};

void frame_index_deinit(struct frame_index *index)
{
    g_free(index->slots);
}

static struct frame_slot *slot_for(const struct frame_index *index, struct frame_key key)
{
    size_t at = key_hash((void *)(key.address ^ (uint64_t)key.caller << 28 ^ key.module << 24));
    for (;; at++) {
        struct frame_slot *slot = &index->slots[at & (index->size - 1)];
        if (!slot->number || (slot->address == key.address && slot->caller == key.caller &&
                              slot->module == key.module))
            return slot;
    }
}

uint32_t frame_index_find(const struct frame_index *index, struct frame_key key)
{
    return index->size ? slot_for(index, key)->number : 0;
}

static void grow(struct frame_index *index)
{
    struct frame_index old = *index;
    index->size = MAX(2 * old.size, FIRST_SIZE);
    index->slots = g_new0(struct frame_slot, index->size);
    for (size_t i = 0; i < old.size; i++) {
        const struct frame_slot *slot = &old.slots[i];
        if (slot->number)
            *slot_for(index, (struct frame_key){slot->address, slot->module, slot->caller}) = *slot;
    }
    frame_index_deinit(&old);
}

uint32_t frame_index_add(struct frame_index *index, struct frame_key key, uint32_t number)
{
    if (index->count++ >= index->size / 4 * 3)
        grow(index);
    *slot_for(index, key) = (struct frame_slot){key.address, key.module, key.caller, number};
    return number;
}
