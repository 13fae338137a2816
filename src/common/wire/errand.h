/*
 * What a hook must know before it can go on, but could read only through a descriptor. It asks the
 * recorder, through the header of the common arena, and waits a moment for the answer.
 *
 * Each asker draws a ticket, which chooses its desk. Nothing is held, so nothing is lost with an
 * asker that is killed; one whose desk is taken over meanwhile just gets no answer.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define ERRAND_DESKS 32
#define ERRAND_PATH_SIZE 992

enum errand_kind {
    ERRAND_OBSTACLE = 1, /* what would keep the runtime out of the program at `path` */
    ERRAND_BYTES_MOVED,  /* the kernel's counts of what the asker has read and written */
    ERRAND_PEAK_MEMORY,  /* the most that its image has had resident, in KiB */
    ERRAND_CENSUS,       /* a last look at the asker's memory, with no answer */
    ERRAND_CENSUS_OF_REGIONS,
};

struct errand {
    _Atomic uint32_t asked, answered; /* tickets; the asker waits on the second as a futex */
    uint32_t kind;
    int32_t pid;
    uint64_t answers[2]; /* WIRE_UNKNOWN if the recorder could not tell */
    char path[ERRAND_PATH_SIZE];
};

struct errands {
    _Atomic uint32_t last_ticket;
    _Atomic uint32_t bell;    /* the recorder waits on it as a futex */
    _Atomic uint32_t is_deaf; /* set by an asker that gave up, so that no other waits in vain */
    struct errand desks[ERRAND_DESKS];
};

_Static_assert(sizeof(struct errand) == 1024, "wire layout");
