/*
 * What becomes of saved files: --on-save and --keep. A helper sees to that, so that the recording
 * never waits for it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct aftercare {
    int32_t pid; /* 0 if there is nothing to do */
    int socket;
};

struct saved_file {
    uint32_t number;    /* of the save, which may make several files; 0 if --keep is to leave it */
    double from, until; /* what it covers, in seconds of Unix time */
    bool is_surplus;    /* it is not to be kept beyond --on-save */
};

/* `command` may be NULL, and `keep` 0. */
bool aftercare_start(struct aftercare *aftercare, const char *command, unsigned keep,
                     GError **error);

/* From the recorder or a child of it. */
void aftercare_tell(const struct aftercare *aftercare, struct saved_file file, const char *path);

/* Whether --keep has removed files of this size together, none of them of the save `number`. */
bool aftercare_make_room(const struct aftercare *aftercare, unsigned number, uint64_t size);

/* Waits for the commands that are left, unless `signals`, a signalfd, brings a request to end. */
void aftercare_finish(struct aftercare *aftercare, int signals);
