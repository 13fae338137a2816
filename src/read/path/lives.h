/* How threads begin and end, and what they were doing at a moment. */
#pragma once

#include "read/profile/wakes.h"

#define MOST_CANDIDATES 16

/* Both are within what the profile covers. */
double thread_birth(const struct profile *profile, const struct profile_thread *thread);
double thread_death(const struct profile *profile, const struct profile_thread *thread);

/* PROFILE_NONE if it is unknown. */
uint32_t thread_creator(const struct profile_thread *thread);

/*
 * The thread with whose end this one's process ended, if this is its main one; or else itself.
 * Where none was seen to end it, that is the last to live of those that worked on after this one.
 */
uint32_t thread_ender(const struct profile *profile, uint32_t thread);

/* Its last sample that starts before `time`, or NULL. */
const struct profile_sample *thread_sample_at(const struct profile_thread *thread, double time);

/* A wait on a word in memory that some thread must have ended, and none was seen to. */
bool wake_lacks_waker(const struct profile_wake *wake);

/*
 * The threads of the waiter's process that were awake to end that wait. Returns how many, or 0 if
 * there are more than MOST_CANDIDATES.
 */
size_t wake_candidates(const struct profile *profile, uint32_t waiter,
                       const struct profile_wake *wake, uint32_t *candidates);
