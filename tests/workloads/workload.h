/* Shared by the test programs. They print their own measurements as "KEY MILLISECONDS" lines. */
#pragma once

#include <stdio.h>
#include <time.h>

/* Keeps a function a frame of its own, under its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline double clock_ms(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static inline double wall_ms(void)
{
    return clock_ms(CLOCK_MONOTONIC);
}

static inline double cpu_ms(void)
{
    return clock_ms(CLOCK_THREAD_CPUTIME_ID);
}

/*
 * Uses this much CPU time in the caller's frame, nearly all in user mode. Returns what it used.
 * It seldom reads the clock: each reading lets the scheduler end its turn between two ticks, and on
 * a busy machine the timer might then never find it running.
 */
static inline __attribute__((always_inline)) double burn(double milliseconds)
{
    const long least = 50000;
    double start = cpu_ms(), used;
    for (long done = 0, batch = least;;) {
        for (long i = 0; i < batch; i++)
            __asm__ volatile("");
        done += batch;
        if ((used = cpu_ms() - start) >= milliseconds)
            return used;
        /* A third of what is left, so that it overshoots only if it slows down threefold. */
        double share = used > 0 ? (milliseconds - used) / 3 / used : 0;
        batch = least + (long)(done * (share < 100 ? share : 100));
    }
}

/* Returns how long it took. */
static inline __attribute__((always_inline)) double sleep_ms(long milliseconds)
{
    const struct timespec length = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    double start = wall_ms();
    nanosleep(&length, NULL);
    return wall_ms() - start;
}

static inline void report(const char *key, double value)
{
    printf("%s %.4f\n", key, value);
    fflush(stdout);
}
