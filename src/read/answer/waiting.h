/* Waiting time, with what holds nobody up set apart from the rest. */
#pragma once

#include "read/profile/wakes.h"

enum wait_role {
    ROLE_HELD_UP, /* what a user may want to shorten */
    ROLE_IDLE,    /* a thread with nothing to do for nearly all its life */
    ROLE_PARENT,  /* waiting for a child or another thread to end */
    ROLE_COUNT,
};

struct waited_object {
    enum wake_kind kind;
    const char *name;
    uint32_t waker; /* without a name, such as for a signal, the waker stands for the object */
    double time, held_up;
    const struct profile_thread *waiter; /* of its longest wait, with a known waker if any has */
    const struct profile_wake *longest;
};

typedef struct waiting {
    const struct profile *profile;
    double *weights[ROLE_COUNT]; /* by stack: the time not running */
    double totals[ROLE_COUNT];
    unsigned idle_threads;
    GArray *objects; /* struct waited_object, the longest first */
    uint8_t *stack_roles;
    bool *is_idle; /* by thread */
} Waiting;

struct waiting waiting_create(const struct profile *profile);
void waiting_clear(struct waiting *waiting);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Waiting, waiting_clear)

/* Of a sample that is not running. */
enum wait_role waiting_role(const struct waiting *waiting, const struct profile_thread *thread,
                            const struct profile_sample *sample);
