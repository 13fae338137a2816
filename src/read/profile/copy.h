/* Copying parts of one profile into another, with only the table entries that they use. */
#pragma once

#include "read/profile/scripts.h"

struct profile_copy {
    struct profile *to;
    const struct profile *from;
    /* The caller may change these before the first call. */
    double shift;                /* added to every time */
    struct profile_range window; /* in `from`'s times: what lies outside is cut off */
    const GArray *times;     /* unless NULL: the ranges that markers, waits and totals must meet */
    unsigned states;         /* a bit for each thread_state whose samples are kept */
    enum frame_kinds kinds;  /* of the frames that are kept */
    GHashTable *hidden_tids; /* whose stacks no marker may show; may be NULL */
    GHashTable *frames, *stacks; /* old index to new */
    uint32_t first_clue;         /* of those that this copy has added */
};

#define ALL_STATES ((1U << STATE_COUNT) - 1)

void profile_copy_init(struct profile_copy *copy, struct profile *to, const struct profile *from);
void profile_copy_clear(struct profile_copy *copy);
typedef struct profile_copy ProfileCopy; /* for g_auto() */
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProfileCopy, profile_copy_clear)

/* The meta block, facts and pauses. */
void profile_copy_meta(struct profile_copy *copy);

/* The process and its counters, but no threads. Returns its new index. */
uint32_t profile_copy_process(struct profile_copy *copy, uint32_t process);

/* The thread with its samples, markers and waits, into the new process `process`. */
uint32_t profile_copy_thread(struct profile_copy *copy, const struct profile_thread *thread,
                             uint32_t process);

/* Call after the last thread. `places` has the new index of each of `from`'s, or PROFILE_NONE. */
void profile_copy_wakers(struct profile_copy *copy, const uint32_t *places);

/*
 * Likewise. Takes the findings about the threads that were copied, and leaves in the clues, those
 * of markers too, no trace of the other threads.
 */
void profile_copy_findings(struct profile_copy *copy, const uint32_t *places);

/* Ends the copy of a part: the command and the libraries' paths of the rest go from it. */
void profile_forget_the_rest(struct profile *part, const struct profile *whole);

/* A profile of one process, or of all for PROFILE_NONE, with nothing in it that they do not use. */
struct profile *profile_extract(const struct profile *profile, uint32_t process);
