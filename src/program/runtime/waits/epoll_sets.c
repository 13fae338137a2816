#include "program/runtime/waits/epoll_sets.h"

#include <stdatomic.h>

#include "common/wire/touch.h"
#include "program/runtime/safe/system.h"

#define BUCKET_BITS 10
#define BUCKET_SIZE 8

/*
 * An entry is a hash of the set and the value, above the descriptor plus one. A bucket holds the
 * most recently used first. Threads that race may lose an entry, but cannot mix two.
 */
#define DESCRIPTOR_MASK 0xffffffu

static _Atomic uint64_t buckets[1 << BUCKET_BITS][BUCKET_SIZE] BULKY;

struct place {
    _Atomic uint64_t *bucket;
    uint64_t hash;
    unsigned index; /* of its entry, or of the one to give up */
    uint64_t entry; /* 0 if it has none */
};

static struct place place_of(int set, uint64_t value)
{
    uint64_t hash = scatter(value + scatter(set + 1));
    struct place place = {buckets[hash >> (64 - BUCKET_BITS)], hash & ~(uint64_t)DESCRIPTOR_MASK};
    for (;; place.index++) {
        uint64_t entry = atomic_load_explicit(&place.bucket[place.index], memory_order_relaxed);
        if ((entry & ~(uint64_t)DESCRIPTOR_MASK) == place.hash)
            place.entry = entry;
        if (place.entry || place.index == BUCKET_SIZE - 1)
            return place;
    }
}

static void put_first(const struct place *place, uint64_t entry)
{
    for (unsigned i = 0; i <= place->index; i++) {
        uint64_t next = atomic_load_explicit(&place->bucket[i], memory_order_relaxed);
        atomic_store_explicit(&place->bucket[i], entry, memory_order_relaxed);
        entry = next;
    }
}

void epoll_sets_note(int set, int descriptor, uint64_t value)
{
    struct place place = place_of(set, value);
    if ((unsigned)descriptor < DESCRIPTOR_MASK)
        put_first(&place, place.hash | (descriptor + 1));
}

int epoll_sets_find(int set, uint64_t value)
{
    struct place place = place_of(set, value);
    if (place.entry && place.index)
        put_first(&place, place.entry);
    /* A set that is filled through io_uring passes no hook. libuv's values are the descriptors. */
    if (!place.entry && value < DESCRIPTOR_MASK)
        return value;
    return (int)(place.entry & DESCRIPTOR_MASK) - 1;
}
