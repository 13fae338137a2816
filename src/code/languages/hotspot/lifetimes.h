/*
 * A stack is read some time after it was taken. By then its classes may have been unloaded, and
 * their addresses given to others. So a method or its code is named only for a stack that was taken
 * within its proven lifetime, which ends when it was last seen in its place. It starts at the
 * earlier of two times:
 * - Since when no collection has begun. What was on a stack after that cannot have been freed.
 * - When one with the same or a higher serial number was first seen.
 */
#pragma once

#include "code/languages/hotspot/outside.h"

struct lifetime {
    uint64_t since, until;
};

/* The machine numbers each of these in the order of their making. */
enum series {
    SERIES_CLASSES,
    SERIES_COMPILATIONS,
    SERIES_COUNT,
};

#define SIGHTINGS 256

struct lifetimes {
    struct vm *vm;
    uint64_t stack_time, now; /* of the stack that is being read */
    uint64_t collections, quiet_since, surveyed_at;
    bool has_seen_unloading, has_ended;
    uint32_t serial_offset; /* in a class; 0 if it is not known */
    /* A ring for each series, in which numbers and times both rise. */
    struct sighting {
        uint64_t serial, time;
    } sightings[SERIES_COUNT][SIGHTINGS];
    uint8_t newest[SERIES_COUNT];
};

/* Before each stack. */
void lifetimes_begin(struct lifetimes *lifetimes, uint64_t stack_time);

/* 0 if the machine was built without such numbers. */
uint64_t class_serial(struct lifetimes *lifetimes, uint64_t class);

/* For a class or for compiled code that has just been read. */
struct lifetime lifetime_of_class(struct lifetimes *lifetimes, uint64_t class);
struct lifetime lifetime_of_code(struct lifetimes *lifetimes, uint64_t serial);

/* For one that has been looked for again, and was found or not. Returns whether it still counts. */
bool lifetime_renew(struct lifetimes *lifetimes, struct lifetime *lifetime, bool was_found);

static inline bool lifetime_holds_stack(const struct lifetimes *lifetimes,
                                        const struct lifetime *lifetime)
{
    return lifetime->since <= lifetimes->stack_time && lifetimes->stack_time <= lifetime->until;
}
