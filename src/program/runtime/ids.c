#include "program/runtime/ids.h"

#include <unistd.h>

#include "common/wire/ring.h"
#include "common/wire/ticks.h"

/* A pid has at most 22 bits. */
#define COUNT_BITS 42
/*
 * The count starts from the clock, which outruns it. So a later image or process with the same pid
 * starts above the ids of the earlier one, until the count wraps after most of a day.
 */
#define NANOSECONDS_PER_ID 16

static _Atomic uint64_t last_id;

uint64_t ids_next(void)
{
    uint64_t none = 0;
    if (atomic_load_explicit(&last_id, memory_order_relaxed) == none) {
        uint64_t count = ticks_read(false) / NANOSECONDS_PER_ID % (UINT64_C(1) << COUNT_BITS);
        atomic_compare_exchange_strong(&last_id, &none, (uint64_t)getpid() << COUNT_BITS | count);
    }
    return atomic_fetch_add_explicit(&last_id, 1, memory_order_relaxed) + 1;
}

void ids_reset(void)
{
    last_id = 0;
}
