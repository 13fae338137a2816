/*
 * Numbers by a frame and its caller's number. It is asked for most frames of every sample, and
 * touches one cache line where a GHashTable touches three.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct frame_key {
    uint64_t address;
    uint32_t module, caller;
};

/* Starts as zeros. */
struct frame_index {
    struct frame_slot *slots;
    size_t size, count;
};

void frame_index_deinit(struct frame_index *index);

/* 0 if it has none. */
uint32_t frame_index_find(const struct frame_index *index, struct frame_key key);

/* For a key that has none. Returns the number, which must not be 0. */
uint32_t frame_index_add(struct frame_index *index, struct frame_key key, uint32_t number);
