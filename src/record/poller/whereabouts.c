#include "record/poller/whereabouts.h"

#include <glib.h>

void whereabouts_destroy(struct whereabouts *whereabouts)
{
    for (unsigned i = 0; i < RECALLED_SAMPLES; i++)
        stack_unref(whereabouts->samples[i].stack);
    g_free(whereabouts);
}

void whereabouts_note_sample(struct whereabouts *whereabouts, const struct event *event)
{
    struct recalled_sample *sample =
        &whereabouts->samples[whereabouts->sample_count++ % RECALLED_SAMPLES];
    stack_unref(sample->stack);
    sample->stack = stack_ref(event->stack);
    /* An interpreter's return addresses are the same for any script. */
    sample->slot_count = event->stack->has_scripts ? 0
                                                   : return_slots_find(event->sample.snapshot,
                                                                       event->stack, sample->slots);
}

static const struct recalled_sample *recall(const struct whereabouts *whereabouts, unsigned age)
{
    return &whereabouts->samples[(whereabouts->sample_count - 1 - age) % RECALLED_SAMPLES];
}

/* What lies far from the latest sample may be another stack, such as a coroutine's. */
size_t whereabouts_wanted(const struct whereabouts *whereabouts, uint64_t *address)
{
    const struct recalled_sample *latest = recall(whereabouts, 0);
    if (!latest->slot_count)
        return 0;
    uint64_t leaf = latest->slots[0].address, low = leaf, high = leaf;
    for (unsigned age = 0; age < RECALLED_SAMPLES; age++) {
        const struct recalled_sample *sample = recall(whereabouts, age);
        for (unsigned i = 0; i < sample->slot_count; i++) {
            uint64_t at = sample->slots[i].address;
            if (MAX(at, leaf) - MIN(at, leaf) <= 2 * (uint64_t)RETURN_SLOTS_SPAN) {
                low = MIN(low, at);
                high = MAX(high, at);
            }
        }
    }
    *address = low;
    return high + sizeof(uint64_t) - low;
}

/* Of the innermost slot with all outside it in place, and of the next. 0 where there is none. */
struct agreement {
    uint64_t held_to, refuted_at;
};

static struct agreement compare(const struct recalled_sample *sample, const struct snapshot *bytes)
{
    struct agreement agreement = {0};
    for (unsigned i = sample->slot_count; i-- > 0 && !agreement.refuted_at;) {
        bool is_held = snapshot_holds(bytes, sample->slots[i]);
        *(is_held ? &agreement.held_to : &agreement.refuted_at) = sample->slots[i].address;
    }
    return agreement;
}

/* An address stays when its call has returned, so being deeper is no merit in itself. */
struct stack *whereabouts_judge(const struct whereabouts *whereabouts, const struct snapshot *bytes)
{
    const struct recalled_sample *best = recall(whereabouts, 0);
    uint64_t refuted_at = compare(best, bytes).refuted_at, worst = refuted_at;
    for (unsigned age = 1; refuted_at && age < RECALLED_SAMPLES; age++) {
        struct agreement earlier = compare(recall(whereabouts, age), bytes);
        worst = MAX(worst, earlier.refuted_at);
        if (earlier.held_to && earlier.held_to <= refuted_at) {
            best = recall(whereabouts, age);
            refuted_at = earlier.refuted_at;
        }
    }
    return refuted_at && refuted_at == worst ? NULL : best->stack;
}
