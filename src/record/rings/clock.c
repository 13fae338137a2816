#include "record/rings/clock.h"

#include <glib.h>

#include "common/base/clock.h"
#include "common/wire/ticks.h"

#define CLOCKSOURCE_PATH "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define READINGS 3

/* Of several tries, the quickest is the one that was not interrupted. */
static void read_both(struct tick_clock *clock)
{
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        uint64_t before = cpu_counter(), time = clock_now(), width = cpu_counter() - before;
        if (width <= narrowest) {
            narrowest = width;
            clock->latest_ticks = before + width / 2;
            clock->latest_time = time;
        }
    }
}

void tick_clock_init(struct tick_clock *clock)
{
    g_autofree char *source = NULL;
    g_file_get_contents(CLOCKSOURCE_PATH, &source, NULL, NULL);
    *clock = (struct tick_clock){
        .uses_counter = g_strcmp0(source, CPU_CLOCKSOURCE "\n") == 0,
        .nanoseconds_per_tick = 1,
    };
    if (clock->uses_counter)
        read_both(clock);
    clock->first_ticks = clock->latest_ticks;
    clock->first_time = clock->latest_time;
}

void tick_clock_update(struct tick_clock *clock)
{
    if (!clock->uses_counter) {
        clock->latest_ticks = clock->latest_time = clock_now();
        return;
    }
    uint64_t previous_ticks = clock->latest_ticks, previous_time = clock->latest_time;
    read_both(clock);
    /* Across a suspend the counter runs on or restarts while time stands still: measure afresh. */
    double expected = (double)(clock->latest_ticks - previous_ticks) * clock->nanoseconds_per_tick;
    bool is_calibrated = previous_time - clock->first_time > MILLISECOND;
    if (is_calibrated && expected > (double)(clock->latest_time - previous_time) * 1.01 + SECOND) {
        clock->first_ticks = clock->latest_ticks;
        clock->first_time = clock->latest_time;
    } else if (clock->latest_ticks > clock->first_ticks) {
        clock->nanoseconds_per_tick = (double)(clock->latest_time - clock->first_time) /
                                      (double)(clock->latest_ticks - clock->first_ticks);
    }
}

uint32_t tick_clock_rate(struct tick_clock *clock)
{
    while (clock->uses_counter && clock->latest_time < clock->first_time + 50 * MICROSECOND)
        tick_clock_update(clock);
    return MILLISECOND / clock->nanoseconds_per_tick;
}
