/* Reading a profile in either Firefox format. An error says what is wrong, without the name. */
#pragma once

#include "read/profile/profile.h"

#define STACK_DEPTH_LIMIT 10000

/* A file, or standard input for "-", gzipped or not. */
typedef struct input Input;
struct input *input_open(const char *path, GError **error);
void input_close(struct input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_close)

/* The first bytes, which stay to be read. */
const void *input_head(const struct input *input, size_t *size);
/* For other formats than these two. */
GBytes *input_read_all(struct input *input, GError **error);

enum load_detail {
    LOAD_EVERYTHING,
    /*
     * Enough for sums, in far less memory. Markers have no payloads. If the profile has states, a
     * thread has one sample for each stack, whose time and CPU mean nothing.
     */
    LOAD_TOTALS,
    /*
     * Less still, and too little to select threads by. The samples of all the processes of one name
     * are in one of their threads, and every thread has its pooled_times.
     */
    LOAD_POOLED,
};

struct profile *profile_load(struct input *input, enum load_detail detail, GError **error);
