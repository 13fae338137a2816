/*
 * A signal that was sent to the whole process group has reached the command already, and must not
 * be passed on. Nothing in a signal says how it was addressed, so an idle process in the same group
 * notes which ones reach it too.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct witness {
    int32_t pid;            /* 0 if there is none */
    _Atomic uint64_t *seen; /* when each signal last came; shared with it */
};

/* `command` is the tail of the recorder's own arguments. Without a witness, all is passed on. */
void witness_start(struct witness *witness, char **command);
void witness_stop(struct witness *witness);

/* Whether it has just had this signal. Waits a moment, for senders that go from pid to pid. */
bool witness_saw(const struct witness *witness, int signal);
