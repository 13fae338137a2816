/* Turns the ticks in the runtime's records into the recording's time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct tick_clock {
    bool uses_counter;
    uint64_t first_ticks, first_time;
    uint64_t latest_ticks, latest_time;
    double nanoseconds_per_tick;
};

void tick_clock_init(struct tick_clock *clock);

/* Reads both clocks again. Conversions are most exact near the latest reading. */
void tick_clock_update(struct tick_clock *clock);

/* Ticks in a millisecond, to within a percent. It may spin for a moment. */
uint32_t tick_clock_rate(struct tick_clock *clock);

/* Never later than the latest reading, whatever the ticks: update after collecting them. */
static inline uint64_t tick_clock_time(const struct tick_clock *clock, uint64_t ticks)
{
    if (ticks >= clock->latest_ticks)
        return clock->latest_time;
    double age = (double)(clock->latest_ticks - ticks) * clock->nanoseconds_per_tick;
    return age < (double)clock->latest_time ? clock->latest_time - (uint64_t)age : 0;
}
