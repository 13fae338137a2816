#include "record/ledger/rhythm.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>

#include "common/base/clock.h"

#define FEWEST_BURSTS 12
/* Longer bursts get enough samples wherever they start. */
#define LONGEST_BURST_TICKS 10
#define FALSE_ALARMS 0.001
#define PHASES 32
#define FEWEST_ALIKE 7

void rhythm_note(struct rhythm *rhythm, struct burst burst)
{
    rhythm->bursts[rhythm->count++ % RHYTHM_BURSTS] = burst;
}

/* Bursts that do different work hide nothing in particular. */
static bool are_alike(const struct rhythm *rhythm, uint64_t count)
{
    const struct burst *bursts = rhythm->bursts;
    uint64_t first = rhythm->count - count, last = rhythm->count - 1, alike = 0;
    uint64_t mean =
        (bursts[last % RHYTHM_BURSTS].run_time - bursts[first % RHYTHM_BURSTS].run_time) /
        (count - 1);
    for (uint64_t i = first; i < last; i++) {
        uint64_t length =
            bursts[(i + 1) % RHYTHM_BURSTS].run_time - bursts[i % RHYTHM_BURSTS].run_time;
        alike += length > mean / 2 && length < mean * 2;
    }
    return alike >= count * 3 / 4;
}

double rhythm_blind_share(const struct rhythm *rhythm, uint64_t tick, uint64_t run_time)
{
    uint64_t count = MIN(rhythm->count, RHYTHM_BURSTS);
    const struct burst *bursts = rhythm->bursts;
    if (count < FEWEST_BURSTS || !tick || !are_alike(rhythm, count) ||
        excess(run_time, bursts[(rhythm->count - count) % RHYTHM_BURSTS].run_time) >
            count * LONGEST_BURST_TICKS * tick ||
        excess(run_time, bursts[(rhythm->count - 1) % RHYTHM_BURSTS].run_time) >
            LONGEST_BURST_TICKS * tick)
        return 0;
    /* Phases that fall at random leave a gap this wide only so often. */
    double widest_by_chance = 1 - pow(FALSE_ALARMS / count, 1.0 / (count - 1)), blind = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t gap = tick, alike = 0;
        for (uint64_t j = 0; j < count; j++) {
            uint64_t ahead = (bursts[j].start % tick + tick - bursts[i].start % tick) % tick;
            gap = ahead || j > i ? MIN(gap, ahead) : gap;
            alike += ahead < tick / PHASES;
        }
        /* As on a busy machine, where a woken thread often gets its CPU only at the next tick. */
        if (alike >= FEWEST_ALIKE && alike > count / 3)
            return 1;
        blind += gap > widest_by_chance * tick ? (double)gap / tick : 0;
    }
    return blind;
}
