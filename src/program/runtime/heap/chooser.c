#include "program/runtime/heap/chooser.h"

#include "program/runtime/safe/link.h"

/* The ns between samples that a process may keep up. Who asks for a shorter interval gets more. */
#define SLOWEST_PACE 500000
#define FASTEST_PACE 125000
#define BURST 1000000000 /* how far it may be ahead of that pace */
#define SAMPLES_PER_DOUBLING 64
#define MOST_DOUBLINGS 30
#define THINNING_STRATUM (1 << 20)

__thread struct chooser chooser __attribute__((tls_model("initial-exec")));

/* When the samples so far would have been due. Threads may lose each other's updates. */
static _Atomic uint64_t paced_until;

static void draw_point(struct strata *strata, uint64_t width)
{
    uint64_t *state = &chooser.random;
    *state ^= *state >> 12;
    *state ^= *state << 25;
    *state ^= *state >> 27;
    uint64_t place = (unsigned __int128)(*state * 0x2545f4914f6cdd1d) * width >> 64;
    *strata = (struct strata){strata->after_point + place, width - 1 - place};
}

static uint64_t count_points(struct strata *strata, uint64_t amount, uint64_t width)
{
    uint64_t count = 0;
    for (; amount > strata->before_point; count++) {
        amount -= strata->before_point + 1;
        draw_point(strata, width);
    }
    strata->before_point -= amount;
    return count;
}

static void seed(uint64_t interval)
{
    if (chooser.random)
        return;
    chooser.random = (link_ticks() ^ (uintptr_t)&chooser << 16) * 0x9e3779b97f4a7c15 | 1;
    draw_point(&chooser.bytes, interval);
    draw_point(&chooser.thinning, THINNING_STRATUM);
}

uint64_t chooser_weigh(size_t size, uint64_t interval)
{
    seed(interval);
    return size >= 2 * interval - 1 ? size
                                    : count_points(&chooser.bytes, size, interval) * interval;
}

uint64_t chooser_thin(uint64_t bytes, uint64_t interval, unsigned crowding)
{
    seed(interval);
    uint64_t now = ticks_read(false),
             due = atomic_load_explicit(&paced_until, memory_order_relaxed);
    uint64_t pace = interval < FASTEST_PACE ? FASTEST_PACE : smaller(interval, SLOWEST_PACE);
    size_t doublings =
        crowding + (due > now + BURST ? (due - now - BURST) / pace / SAMPLES_PER_DOUBLING : 0);
    uint64_t least = doublings ? interval << smaller(doublings, MOST_DOUBLINGS) : 0;
    if (bytes < least) {
        uint64_t amount = (double)bytes / (double)least * THINNING_STRATUM;
        bytes = count_points(&chooser.thinning, amount, THINNING_STRATUM) * least;
    }
    if (bytes)
        atomic_store_explicit(&paced_until, (due > now ? due : now) + pace, memory_order_relaxed);
    return bytes;
}

void chooser_reset_after_fork(void)
{
    chooser = (struct chooser){0};
    paced_until = 0;
}
