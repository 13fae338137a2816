/*
 * A signal that was sent to the whole process group has reached the command already, and must not
 * be passed on. Nothing in a signal says how it was addressed, so an idle process in the same group
 * notes which ones reach it too. It also watches the command while the recorder is suspended,
 * and names the journal if the recorder is killed.
 */
#pragma once

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct witness {
    int32_t pid; /* 0 if there is none */
    struct witness_notes {
        _Atomic uint64_t seen[NSIG]; /* when each signal last came */
        _Atomic int32_t watched;
        char journal[PATH_MAX];
    } * notes; /* shared with it */
};

/* `arguments` is the tail of the recorder's own arguments. Without a witness, all is passed on. */
void witness_start(struct witness *witness, char **arguments);
void witness_stop(struct witness *witness);

/* Whether it has had it about `since` or later. Waits a moment, for senders that go pid by pid. */
bool witness_saw(const struct witness *witness, int signal, uint64_t since);

/* Has the recorder continued as soon as this process is no longer stopped. 0 ends that. */
void witness_wake_with(const struct witness *witness, int32_t pid);

void witness_note_journal(const struct witness *witness, const char *path);
