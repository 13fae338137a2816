/* Reads the stack of a thread that is not asleep, to check what its samples suggest. */
#include <sched.h>

#include "record/poller/look.h"

/* A thread is peeked at once it has not slept for this long. */
#define SLEEPLESS (100 * MILLISECOND)
#define RUN_PER_SLIGHT_DELAY 10

/* It has been given a CPU once more than it has left one. */
static bool is_on_cpu(const struct look *look)
{
    char text[PROC_TEXT_SIZE];
    uint64_t preemptions;
    if (look->watch->info->has_switches)
        return !look->watch->is_preempted;
    return look_read_file(look, &look->watch->status, "status", text) > 0 &&
           proc_number(text, "nonvoluntary_ctxt_switches:", &preemptions) &&
           look->totals.turns > look->watch->sleeps + preemptions;
}

static bool read_bytes(const struct look *look, struct snapshot *bytes)
{
    bytes->bytes = look->poller->stack;
    return bytes->size && task_read_memory(look->tid, bytes->bytes_address, look->poller->stack,
                                           bytes->size) == bytes->size;
}

static void check_step(struct look *look, bool may_be_waiting)
{
    struct thread_watch *watch = look->watch;
    struct event_in_step verdict = watch->in_step;
    if (watch->info->has_switches || !watch->info->has_timer || watch->is_asleep ||
        look->time < watch->slept_at + SLEEPLESS) {
        g_clear_pointer(&watch->peeks, g_free);
        verdict = (struct event_in_step){0};
    } else {
        watch->peeks = watch->peeks ?: g_new0(struct peeks, 1);
        struct snapshot bytes = {0};
        bytes.size = peeks_wanted(watch->peeks, &bytes.bytes_address);
        if (read_bytes(look, &bytes))
            verdict = peeks_judge(watch->peeks, &bytes, !may_be_waiting);
    }
    if (verdict.blind_share != watch->in_step.blind_share ||
        verdict.is_doubted != watch->in_step.is_doubted)
        look_emit(look, (struct event){.type = EVENT_IN_STEP, .in_step = verdict});
    watch->in_step = verdict;
}

static void find_whereabouts(struct look *look)
{
    struct snapshot bytes = {0};
    bytes.size = whereabouts_wanted(look->watch->whereabouts, &bytes.bytes_address);
    struct stack *stack =
        read_bytes(look, &bytes) ? whereabouts_judge(look->watch->whereabouts, &bytes) : NULL;
    if (stack)
        look_emit(look, (struct event){.type = EVENT_PREEMPTED_IN, .stack = stack});
}

void look_at_runner(struct look *look)
{
    struct thread_watch *watch = look->watch;
    bool often_waits = watch->recent_delay * RUN_PER_SLIGHT_DELAY > watch->recent_run;
    if (often_waits) {
        watch->whereabouts = watch->whereabouts ?: g_new0(struct whereabouts, 1);
        poller_stir(look->poller, look->time);
    } else {
        g_clear_pointer(&watch->whereabouts, whereabouts_destroy);
    }
    bool is_waiting = often_waits && !watch->is_asleep && !is_on_cpu(look);
    check_step(look, is_waiting);
    /* It may be waiting only for this look, and its longer waits would be put in the same place. */
    bool is_displaced = look->has_had_turn && look->stat.cpu == sched_getcpu();
    if (is_waiting && !is_displaced)
        find_whereabouts(look);
}
