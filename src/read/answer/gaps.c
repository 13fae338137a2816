#include "read/answer/gaps.h"

#include <math.h>

#include "read/answer/grouping.h"

#define SHORTEST_GAP_MS 20
#define SHORTEST_GAP_SAMPLES 3

static bool overlaps_pause(const struct profile *profile, const struct sample_gap *gap)
{
    FOR_EACH(const struct profile_range, pause, profile->pauses) {
        if (!(pause->end <= gap->start || pause->start >= gap->start + gap->length))
            return true;
    }
    return false;
}

GArray *sample_gaps(const struct profile *profile)
{
    GArray *gaps = array_of(struct sample_gap);
    if (profile->meta.has_states)
        return gaps;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        const struct profile_sample *samples = (void *)thread->samples->data;
        for (size_t i = 0; i + 1 < thread->samples->len; i++) {
            struct sample_gap gap = {thread, samples[i].time, samples[i + 1].time - samples[i].time,
                                     samples[i].cpu};
            if (gap.length >= fmax(SHORTEST_GAP_MS, SHORTEST_GAP_SAMPLES * samples[i].weight) &&
                !overlaps_pause(profile, &gap))
                g_array_append_val(gaps, gap);
        }
    }
    return LARGEST_FIRST(gaps, struct sample_gap, length);
}
