/* From a history's entries to a symbolised profile, with its findings. */
#pragma once

#include "code/binary/store.h"
#include "read/profile/profile.h"

struct replay_input {
    GPtrArray *stream; /* GBytes of whole chunks, each released as soon as it has been read */
    uint64_t whole_from;
    GKeyFile *description;
    struct binary_store *binaries; /* may be NULL */
    /* Called now and then with the share that is done, from 0 to 1. May be NULL. */
    void (*progress)(void *context, double done);
    void *context;
};

/* The stream is untrusted. Warnings about missing names go to stderr. */
struct profile *replay_history(const struct replay_input *input, GError **error);
