/*
 * The sampled blocks that have not been freed, in a table without locks. A block is known to the
 * recorder by its place, which is not given out again until the recorder has been told of its end.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define BLOCK_BUCKET_BITS 15
#define BLOCK_BUCKETS (1 << BLOCK_BUCKET_BITS)
#define BLOCK_WAYS 8
#define BLOCK_NONE UINT32_MAX

struct block_table {
    _Atomic uint8_t taken[BLOCK_BUCKETS]; /* a bit for each way */
    _Atomic uint32_t count;
    const void
        *_Atomic addresses[BLOCK_WAYS * BLOCK_BUCKETS]; /* by way, so that few pages are used */
};

extern struct block_table *block_table __attribute__((visibility("hidden")));

/* Before any other call. The table is empty again after a fork. */
bool blocks_init(void);

static inline uint32_t block_bucket(const void *address)
{
    return (uintptr_t)address * 0x9e3779b97f4a7c15 >> (64 - BLOCK_BUCKET_BITS);
}

/* False for most addresses that are not in the table. */
static inline bool blocks_may_hold(const void *address)
{
    return __builtin_expect(
        atomic_load_explicit(&block_table->taken[block_bucket(address)], memory_order_relaxed), 0);
}

/* Both return a place or BLOCK_NONE. After the second, the address is no longer found. */
uint32_t blocks_add(const void *address);
uint32_t blocks_hide(const void *address);

void blocks_restore(uint32_t place, const void *address);
void blocks_release(uint32_t place);

/* 0 until the table begins to fill, and then rising. */
unsigned blocks_crowding(void);
