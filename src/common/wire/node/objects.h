/* Reads V8's objects, and trusts none of them. */
#pragma once

#include <stddef.h>

#include "common/wire/node/layout.h"

#define V8_FIRST_NONSTRING_TYPE 128
#define V8_NO_TYPE UINT32_MAX
#define V8_KNOWN_MAPS 8

/* It lasts for one job, and starts with the rest as zero. */
struct v8_reader {
    const struct v8_layout *layout;
    /* Reads `size` bytes from each address in turn, up to the first fault. Returns how many. */
    size_t (*read)(int32_t tid, void *to, const uint64_t *addresses, size_t count, size_t size);
    int32_t tid;
    uint64_t maps[V8_KNOWN_MAPS];
    uint16_t types[V8_KNOWN_MAPS];
};

/* A pointer is its object's address plus one. */
static inline bool v8_is_pointer(uint64_t word)
{
    return word % 8 == 1 && word > UINT16_MAX && !(word >> 56);
}

static inline int32_t v8_small_number(uint64_t word)
{
    return (int32_t)(word >> 32);
}

/* Fills `size` bytes for each address, with zeros for what cannot be read. */
void v8_gather(struct v8_reader *reader, void *to, const uint64_t *addresses, size_t count,
               size_t size);
/* The same for one object, from `offset` on. */
void v8_read(struct v8_reader *reader, void *to, uint64_t object, uint64_t offset, size_t size);
uint64_t v8_follow(struct v8_reader *reader, uint64_t object, uint64_t offset);

/* Of the object that starts with this word. */
uint32_t v8_type(struct v8_reader *reader, uint64_t map);

/* Copies at most `most` UTF-16 units, and returns how many; -1 if it is no readable string. */
int32_t v8_read_string(struct v8_reader *reader, uint64_t string, uint16_t *units, int32_t most);
/* 0 if it is no string. */
uint32_t v8_string_length(struct v8_reader *reader, uint64_t string);
