#include "record/ledger/rhythm.h"

#include <complex.h>
#include <glib.h>

#include "record/ledger/thresholds.h"

#define FADING (63.0F / 64)
/* Chance gives this about once in a million. It takes as many bursts. */
#define LEAST_EVIDENCE 14
/* Starts that agree this well lie within a quarter of the dial. */
#define CLOSE_AGREEMENT 0.9

void rhythm_note(struct rhythm *rhythm, uint64_t tick, uint64_t time, uint64_t run_time)
{
    float length = rhythm->start ? excess(run_time, rhythm->run_time) : 0;
    float complex turn = cexpf(2 * (float)G_PI * I * (float)(rhythm->start % tick) / (float)tick);
    float complex arrow = length <= LONGEST_BURST ? length : 0;
    for (int i = 0; i < RHYTHM_DIALS; i++)
        rhythm->arrows[i] = rhythm->arrows[i] * FADING + (arrow *= turn);
    rhythm->lengths = rhythm->lengths * FADING + length;
    rhythm->squared_lengths = rhythm->squared_lengths * FADING * FADING + length * length;
    rhythm->start = time;
    rhythm->run_time = run_time;
}

struct event_in_step rhythm_judge(const struct rhythm *rhythm, uint64_t run_time)
{
    float longest = 0;
    for (int i = 0; i < RHYTHM_DIALS; i++)
        longest = MAX(longest, cabsf(rhythm->arrows[i]));
    if (longest * longest <= LEAST_EVIDENCE * rhythm->squared_lengths ||
        run_time > rhythm->run_time + LONGEST_BURST)
        return (struct event_in_step){0};
    return (struct event_in_step){longest >= CLOSE_AGREEMENT * rhythm->lengths, true};
}
