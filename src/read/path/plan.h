/*
 * The graph as something to run: each thread is a list of steps, which are its own work, gates that
 * it must pass, and marks that open the gates of others.
 */
#pragma once

#include "read/path/build.h"
#include "read/path/graph.h"

/* Where the recording cannot tell, the one takes the quicker reading and the other the slower. */
enum outlook {
    OUTLOOK_BEST,
    OUTLOOK_WORST,
    OUTLOOK_COUNT,
};

enum step_kind {
    STEP_RUNNING,
    STEP_STARVED,
    STEP_ASLEEP, /* on purpose */
    STEP_HELD,   /* for something outside the graph */
    STEP_BRIEF,  /* `index` is the thread that it waits for */
    STEP_FLOOR,  /* the least that a wait for a resource may take; `index` is its edge */
    STEP_GATE,   /* `index` is the gate */
    STEP_MARK,   /* `index` is the first of the needs that it meets */
};

struct step {
    double start;
    float length;
    /* Of starved time, a replay brings about by itself what the program's lack of CPUs explains. */
    float kept_share;
    uint32_t stack, index;
    enum step_kind kind : 8;
    bool is_dispatching : 1; /* its time is counted in the starts of jobs */
    bool holds_gil : 1;
    bool has_rival : 1; /* it starved while another of the threads wanted a CPU */
};

static inline bool step_is_own(const struct step *step)
{
    return step->kind <= STEP_HELD;
}

enum gate_kind {
    GATE_WAIT,
    GATE_JOB,  /* at the birth of the job `index` */
    GATE_RELAY /* of no thread: it meets the needs from `index` on */
};

struct gate {
    enum gate_kind kind;
    uint32_t thread, index;
    uint32_t limit; /* an edge for whose resource's use it is shut at most; or PROFILE_NONE */
    int32_t needs[OUTLOOK_COUNT]; /* how many must be met */
};

struct need {
    uint32_t thread; /* past the last thread, a relay */
    uint32_t gate;
    double time;
    bool counts[OUTLOOK_COUNT];
    bool is_last;      /* of its mark or relay */
    uint32_t ends_job; /* frees this job's slot in place of opening a gate; or PROFILE_NONE */
};

typedef struct plan {
    const struct profile *profile;
    struct graph graph;
    struct build *build; /* or NULL */
    Column *steps, *gates, *needs;
    uint32_t *first_steps; /* by thread, and one more */
    uint32_t *pools;       /* by thread: the first of those that may share their work */
    uint32_t goal;         /* the thread with which the run ends */
    double cpus, recorded;
    double waste;  /* the time for which CPUs were idle, just after the program had too few */
    double period; /* over which that is added up of which only the sums are known */
    size_t last_period;
} Plan;

/* With `is_build`, children are taken for a build's jobs even where nothing shows them to be. */
struct plan *plan_create(const struct profile *profile, bool is_build);
void plan_destroy(struct plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_destroy)

static inline size_t plan_period(const struct plan *plan, double time)
{
    return CLAMP((time - plan->profile->meta.start) / plan->period, 0, plan->last_period);
}

/* The thread's first step that starts at `time` or later, or the end of its steps. */
uint32_t plan_step_after(const struct plan *plan, uint32_t thread, double time);

#define plan_step_at(plan, index) (&g_array_index((plan)->steps, struct step, index))
#define plan_gate_at(plan, index) (&g_array_index((plan)->gates, struct gate, index))
