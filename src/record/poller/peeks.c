#include "record/poller/peeks.h"

#include <glib.h>
#include <math.h>

/* A tally remembers this many peeks, and a slot is given up after this many samples without it. */
#define MEMORY 128
/* A smaller difference may come from system calls that delay a sample. */
#define LEAST_DIFFERENCE 0.05
/* Of the G-test. Chance gives these once in 4,000 and once in a million. */
#define DOUBTFUL 12
#define CERTAIN 22
/* So many peeks on a CPU that bear out the samples outweigh those at a waiting thread. */
#define FEWEST_TO_CLEAR 3

static void add_slot(struct peeks *peeks, struct return_slot found)
{
    for (const struct slot *slot = peeks->slots; slot < peeks->slots + peeks->count; slot++) {
        uint64_t distance =
            MAX(slot->word.address, found.address) - MIN(slot->word.address, found.address);
        if ((!distance && slot->word.value == found.value) || distance > RETURN_SLOTS_SPAN)
            return;
    }
    peeks->slots[peeks->count++] = (struct slot){found};
}

void peeks_note_sample(struct peeks *peeks, const struct event *event)
{
    for (unsigned i = peeks->count; i-- > 0;) {
        struct slot *slot = &peeks->slots[i];
        bool is_held = snapshot_holds(event->sample.snapshot, slot->word);
        slot->samples++;
        slot->samples_with += is_held;
        slot->samples_without = is_held ? 0 : slot->samples_without + 1;
        if (slot->samples_without > MEMORY)
            *slot = peeks->slots[--peeks->count];
    }
    struct return_slot found[MOST_RETURN_SLOTS];
    unsigned count = return_slots_find(event->sample.snapshot, event->stack, found);
    while (count && peeks->count < MOST_RETURN_SLOTS)
        add_slot(peeks, found[--count]);
}

size_t peeks_wanted(const struct peeks *peeks, uint64_t *address)
{
    uint64_t low = UINT64_MAX, high = 0;
    unsigned samples = 0;
    for (const struct slot *slot = peeks->slots; slot < peeks->slots + peeks->count; slot++) {
        low = MIN(low, slot->word.address);
        high = MAX(high, slot->word.address + sizeof slot->word.value);
        samples = MAX(samples, slot->samples);
    }
    *address = low;
    return samples ? high - low : 0;
}

static void count(struct tally *tally, const struct slot *slot, bool is_held)
{
    const float kept = 1 - 1.0F / MEMORY;
    tally->peeks = tally->peeks * kept + 1;
    tally->samples = tally->samples * kept + (float)slot->samples;
    tally->held_between = tally->held_between * kept + is_held;
    tally->held_at_ticks = tally->held_at_ticks * kept + (float)slot->samples_with / slot->samples;
}

static double divergence(double share, double expected)
{
    return (share > 0 ? share * log(share / expected) : 0) +
           (share < 1 ? (1 - share) * log((1 - share) / (1 - expected)) : 0);
}

/* The share of the slot's samples that the peeks do not bear out; 0 if chance explains that. */
static double surplus(const struct tally *tally, double least_evidence)
{
    if (tally->held_at_ticks - tally->held_between <= LEAST_DIFFERENCE * tally->peeks)
        return 0;
    double at_ticks = MIN(tally->held_at_ticks / tally->peeks, 1);
    double between = tally->held_between / tally->peeks;
    double both =
        (tally->samples * at_ticks + tally->held_between) / (tally->samples + tally->peeks);
    double evidence = 2 * (tally->samples * divergence(at_ticks, both) +
                           tally->peeks * divergence(between, both));
    double least = MAX(between - sqrt(between * (1 - between) / tally->peeks), 0);
    return evidence >= least_evidence ? 1 - least / at_ticks : 0;
}

struct event_in_step peeks_judge(struct peeks *peeks, const struct snapshot *bytes, bool is_on_cpu)
{
    struct event_in_step verdict = {0};
    for (struct slot *slot = peeks->slots; slot < peeks->slots + peeks->count; slot++) {
        if (slot->samples) {
            bool is_held = snapshot_holds(bytes, slot->word);
            count(&slot->anywhere, slot, is_held);
            if (is_on_cpu)
                count(&slot->on_cpu, slot, is_held);
            slot->samples = slot->samples_with = 0;
        }
        verdict.blind_share = MAX(verdict.blind_share, surplus(&slot->on_cpu, CERTAIN));
        bool is_cleared = slot->on_cpu.peeks >= FEWEST_TO_CLEAR && surplus(&slot->on_cpu, 0) == 0;
        verdict.is_doubted |=
            !is_cleared &&
            surplus(&slot->anywhere, peeks->is_doubted ? DOUBTFUL / 2.0 : DOUBTFUL) > 0;
    }
    peeks->is_doubted = verdict.is_doubted |= verdict.blind_share > 0;
    return verdict;
}
