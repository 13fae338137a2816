/* The private part of a profile, shared by profile.c and tables.c. */
#pragma once

#include "read/profile/profile.h"
#include "read/profile/row_index.h"

struct profile_indexes {
    GStringChunk *text;
    GHashTable *strings;
    struct row_index categories, libraries, functions, frames, stacks, schemas;
    GHashTable *pid_uses; /* pid to the number of processes that have had it */
    GHashTable *sources;  /* file name to text */
    const char *state_frames[STATE_COUNT];
    GByteArray *frame_states; /* for each frame; small enough to stay in the CPU's cache */
};

/* Creates and destroys the tables in which equal entries are shared. */
void profile_tables_init(struct profile *profile);
void profile_tables_clear(struct profile *profile);

#define array_of(type) g_array_new(false, false, sizeof(type))
