/*
 * What the bytes of a lock say of it. No layout is compiled in, since each libc has its own and an
 * update may change it: the runtime makes a lock each way, and sees where the two differ. A sign
 * only chooses which calls are reported, and never what a call does.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum lock_sign {
    MUTEX_IS_HELD,
    MUTEX_IS_SHARED, /* between processes, as for the rest */
    CONDITION_IS_SHARED,
    RWLOCK_IS_SHARED,
    SEMAPHORE_IS_SHARED,
    LOCK_SIGN_COUNT,
};

/* The sign shows if these bits of that word are not the plain ones. */
struct sign_place {
    _Atomic uint32_t word_plus_one; /* 0 until it has been learned */
    _Atomic uint32_t bits, plain;
};

extern struct sign_place sign_places[LOCK_SIGN_COUNT] __attribute__((visibility("hidden")));

/* Learning is left to the caller's slow way: until then every sign shows. */
static inline bool lock_shows(const void *lock, enum lock_sign sign)
{
    const struct sign_place *place = &sign_places[sign];
    /* Pairs with the last store in lock_sign_learn(). */
    uint32_t word = atomic_load_explicit(&place->word_plus_one, memory_order_acquire);
    return !word || (__atomic_load_n((const uint32_t *)lock + word - 1, __ATOMIC_RELAXED) ^
                     atomic_load_explicit(&place->plain, memory_order_relaxed)) &
                        atomic_load_explicit(&place->bits, memory_order_relaxed);
}

/* Does nothing if it is known. */
void lock_sign_learn(enum lock_sign sign);
