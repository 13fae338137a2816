#include "program/runtime/heap/blocks.h"

#include "program/runtime/safe/memory.h"

#define BLOCKS_PER_STEP (BLOCK_BUCKETS / 8)

struct block_table *block_table;

bool blocks_init(void)
{
    block_table = memory_map_uninherited(sizeof *block_table);
    return block_table;
}

uint32_t blocks_add(const void *address)
{
    uint32_t bucket = block_bucket(address);
    for (unsigned way = 0; way < BLOCK_WAYS; way++) {
        if (atomic_fetch_or(&block_table->taken[bucket], 1 << way) & 1 << way)
            continue;
        block_table->count++;
        blocks_restore(way * BLOCK_BUCKETS + bucket, address);
        return way * BLOCK_BUCKETS + bucket;
    }
    return BLOCK_NONE;
}

uint32_t blocks_hide(const void *address)
{
    uint32_t bucket = block_bucket(address);
    for (unsigned ways = address ? block_table->taken[bucket] : 0; ways; ways &= ways - 1) {
        uint32_t place = __builtin_ctz(ways) * BLOCK_BUCKETS + bucket;
        if (block_table->addresses[place] == address) {
            block_table->addresses[place] = NULL;
            return place;
        }
    }
    return BLOCK_NONE;
}

void blocks_restore(uint32_t place, const void *address)
{
    block_table->addresses[place] = address;
}

void blocks_release(uint32_t place)
{
    block_table->addresses[place] = NULL;
    block_table->count--;
    atomic_fetch_and(&block_table->taken[place % BLOCK_BUCKETS], ~(1 << place / BLOCK_BUCKETS));
}

unsigned blocks_crowding(void)
{
    uint32_t count = atomic_load_explicit(&block_table->count, memory_order_relaxed);
    return count > BLOCK_BUCKETS ? (count - BLOCK_BUCKETS) / BLOCKS_PER_STEP : 0;
}
