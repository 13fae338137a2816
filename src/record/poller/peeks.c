#include "record/poller/peeks.h"

#include <glib.h>
#include <math.h>

#define MEMORY_PEEKS 128
#define MOST_SAMPLES_WITHOUT 32
/* A smaller difference may come from waits for a CPU, or system calls that delay a sample. */
#define LEAST_DIFFERENCE 0.15
/* Of the G-test. Chance gives these once in a hundred and once in ten million. */
#define SUSPICIOUS 5.5
#define CERTAIN 27

static void add_slot(struct peeks *peeks, struct return_slot found)
{
    for (const struct slot *slot = peeks->slots; slot < peeks->slots + peeks->count; slot++) {
        uint64_t distance =
            MAX(slot->word.address, found.address) - MIN(slot->word.address, found.address);
        if ((!distance && slot->word.value == found.value) ||
            distance > PEEKED_BYTES - sizeof found.value)
            return;
    }
    peeks->slots[peeks->count++] = (struct slot){found, .is_new = true};
}

static void learn_slots(struct peeks *peeks, const struct snapshot *snapshot,
                        const struct stack *stack)
{
    struct return_slot found[MOST_RETURN_SLOTS];
    unsigned count = return_slots_find(snapshot, stack, found);
    for (unsigned i = 0; i < count && peeks->count < PEEKED_SLOTS; i++)
        add_slot(peeks, found[i]);
}

void peeks_note_sample(struct peeks *peeks, const struct event *event)
{
    const struct snapshot *snapshot = event->sample.snapshot;
    peeks->follows_usual_sample = event->sample.period == event->sample.tick;
    if (!peeks->follows_usual_sample && !peeks->is_paired)
        peeks->peeked_at = 0;
    bool pairs = peeks->peeked_at && !peeks->is_paired && event->time > peeks->peeked_at;
    peeks->is_paired |= pairs;
    for (unsigned i = peeks->count; i-- > 0;) {
        struct slot *slot = &peeks->slots[i];
        bool is_held = snapshot_holds(snapshot, slot->word);
        if (pairs)
            slot->held_around = (slot->samples_without == 0) + is_held;
        slot->samples_without = is_held ? 0 : slot->samples_without + 1;
        if (slot->samples_without > MOST_SAMPLES_WITHOUT)
            *slot = peeks->slots[--peeks->count];
    }
    if (pairs || !peeks->count)
        learn_slots(peeks, snapshot, event->stack);
}

size_t peeks_wanted(const struct peeks *peeks, uint64_t *address)
{
    if (!peeks->count || !peeks->follows_usual_sample || peeks->peeked_at)
        return 0;
    uint64_t low = UINT64_MAX, high = 0;
    for (const struct slot *slot = peeks->slots; slot < peeks->slots + peeks->count; slot++) {
        low = MIN(low, slot->word.address);
        high = MAX(high, slot->word.address + sizeof slot->word.value);
    }
    *address = low;
    return high - low;
}

void peeks_note_bytes(struct peeks *peeks, const struct snapshot *bytes)
{
    peeks->peeked_at = bytes->time;
    for (struct slot *slot = peeks->slots; slot < peeks->slots + peeks->count; slot++)
        slot->held_then = snapshot_holds(bytes, slot->word);
}

static double divergence(double share, double expected)
{
    return (share > 0 ? share * log(share / expected) : 0) +
           (share < 1 ? (1 - share) * log((1 - share) / (1 - expected)) : 0);
}

static void judge_slot(struct slot *slot, struct event_in_step *verdict)
{
    double at_ticks = MIN(slot->held_at_ticks / slot->peeks, 1);
    double between = slot->held_between / slot->peeks, evidence = 0;
    double both = (2 * at_ticks + between) / 3; /* each peek has two ticks */
    if (at_ticks - between >= LEAST_DIFFERENCE)
        evidence = 2 * slot->peeks * (2 * divergence(at_ticks, both) + divergence(between, both));
    slot->is_in_step = evidence >= (slot->is_in_step ? SUSPICIOUS : CERTAIN);
    verdict->is_suspected |= evidence >= SUSPICIOUS && !slot->is_in_step;
    double least = MAX(between - sqrt(between * (1 - between) / slot->peeks), 0);
    if (slot->is_in_step)
        verdict->blind_share = MAX(verdict->blind_share, 1 - least / at_ticks);
}

bool peeks_judge(struct peeks *peeks, struct event_in_step *verdict)
{
    if (!peeks->is_paired)
        return false;
    *verdict = (struct event_in_step){0};
    const float kept = 1 - 1.0F / MEMORY_PEEKS;
    for (struct slot *slot = peeks->slots; slot < peeks->slots + peeks->count; slot++) {
        if (slot->is_new) {
            slot->is_new = false;
            continue;
        }
        slot->peeks = slot->peeks * kept + 1;
        slot->held_between = slot->held_between * kept + slot->held_then;
        slot->held_at_ticks = slot->held_at_ticks * kept + slot->held_around / 2.0F;
        judge_slot(slot, verdict);
    }
    verdict->is_suspected &= verdict->blind_share == 0;
    peeks->peeked_at = 0;
    peeks->is_paired = false;
    return true;
}
