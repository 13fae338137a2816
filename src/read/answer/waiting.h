/* Waiting time, with what holds nobody up set apart from the rest. */
#pragma once

#include "read/answer/amount.h"
#include "read/answer/attribution.h"
#include "read/answer/grouping.h"
#include "read/profile/wakes.h"

enum wait_role {
    ROLE_HELD_UP, /* what a user may want to shorten */
    ROLE_IDLE,    /* a thread with nothing to do: nearly all its life, or as a runtime's helper */
    ROLE_PARENT,  /* waiting for a child or another thread to end */
    ROLE_SETAE,   /* of a row only: Setae's own work had no CPU */
    ROLE_COUNT,
};

struct site_time {
    struct site site;
    enum wait_role role;
    struct amount time;
};

struct site_time *site_row(struct grouping *sites, struct site site, enum wait_role role);

struct waited_object {
    enum wake_kind kind;
    const char *name; /* without one, such as for a signal, the waker stands for the object */
    double time, held_up;
    const struct profile_thread *waiter; /* of its longest wait, with a known waker if any has */
    const struct profile_wake *longest;
};

struct waiting {
    const struct attribution *attribution;
    GArray *sites;   /* struct site_time, the longest first */
    GArray *objects; /* struct waited_object, those that held up most first */
    double totals[ROLE_COUNT];
    unsigned idle_threads;
    double *weights[ROLE_COUNT]; /* by stack */
    struct stack_purposes *purposes;
    bool *is_idle, *is_helper; /* by thread */
};

struct waiting waiting_create(const struct attribution *attribution, const double *stack_weights);
void waiting_clear(struct waiting *waiting);

static inline double waiting_time_apart(const struct waiting *waiting)
{
    return waiting->totals[ROLE_IDLE] + waiting->totals[ROLE_PARENT];
}

/* Of a blocked sample: what the recorder saw, made more exact by the libraries on its stack. */
enum wait_purpose waiting_purpose(const struct waiting *waiting,
                                  const struct profile_thread *thread,
                                  const struct profile_sample *sample);
/* Whether the thread is one of a runtime's own, and the path was not waiting for it then. */
bool waiting_is_backstage(const struct waiting *waiting, const struct profile_thread *thread,
                          const struct profile_sample *sample);
/* ROLE_HELD_UP for any sample that is not blocked. */
enum wait_role waiting_role(const struct waiting *waiting, const struct profile_thread *thread,
                            const struct profile_sample *sample);

/* The sites without their origins and roles. */
GArray *waiting_by_call(const struct waiting *waiting);
