/* Reads the stack of a thread that is not asleep, to check what its samples suggest. */
#include "record/poller/look.h"

/* A thread is peeked at once it has not slept for this long. */
#define SLEEPLESS (100 * MILLISECOND)
#define RUN_PER_SLIGHT_DELAY 10

/* It has been given a CPU once more than it has left one. */
static bool is_still_on_cpu(const struct look *look)
{
    char text[PROC_TEXT_SIZE];
    uint64_t preemptions;
    return look_read_file(look, &look->watch->status, "status", text) > 0 &&
           proc_number(text, "nonvoluntary_ctxt_switches:", &preemptions) &&
           look->totals.turns > look->watch->sleeps + preemptions;
}

static bool is_seldom_starved(const struct thread_watch *watch)
{
    return watch->recent_delay * RUN_PER_SLIGHT_DELAY < watch->recent_run;
}

static void peek(struct look *look)
{
    struct thread_watch *watch = look->watch;
    struct snapshot bytes = {.time = look->time, .bytes = look->poller->stack};
    bytes.size = peeks_wanted(watch->peeks, &bytes.bytes_address);
    /* A thread that waits for a CPU is wherever it tends to lose one, which no sample need show. */
    if (bytes.size &&
        task_read_memory(look->tid, bytes.bytes_address, look->poller->stack, bytes.size) ==
            bytes.size &&
        (is_seldom_starved(watch) || is_still_on_cpu(look)))
        peeks_note_bytes(watch->peeks, &bytes);
}

static void check_step(struct look *look)
{
    struct thread_watch *watch = look->watch;
    struct event_in_step verdict = watch->in_step;
    if (watch->info->has_switches || !watch->info->has_timer || watch->is_asleep ||
        look->time < watch->slept_at + SLEEPLESS) {
        g_clear_pointer(&watch->peeks, g_free);
        verdict = (struct event_in_step){0};
    } else {
        watch->peeks = watch->peeks ?: g_new0(struct peeks, 1);
        if (peeks_judge(watch->peeks, &verdict) && verdict.is_suspected)
            look->poller->suspected_at = look->time;
        peek(look);
    }
    if (verdict.blind_share != watch->in_step.blind_share ||
        verdict.is_suspected != watch->in_step.is_suspected)
        look_emit(look, (struct event){.type = EVENT_IN_STEP, .in_step = verdict});
    watch->in_step = verdict;
}

static void find_whereabouts(struct look *look)
{
    struct thread_watch *watch = look->watch;
    if (is_seldom_starved(watch)) {
        g_clear_pointer(&watch->whereabouts, whereabouts_destroy);
        return;
    }
    if (watch->is_asleep || (watch->info->has_switches && !watch->is_preempted))
        return;
    watch->whereabouts = watch->whereabouts ?: g_new0(struct whereabouts, 1);
    struct snapshot bytes = {.bytes = look->poller->stack};
    bytes.size = whereabouts_wanted(watch->whereabouts, &bytes.bytes_address);
    if (!bytes.size || (!watch->info->has_switches && is_still_on_cpu(look)) ||
        task_read_memory(look->tid, bytes.bytes_address, look->poller->stack, bytes.size) !=
            bytes.size)
        return;
    bool is_latest;
    struct stack *stack = whereabouts_judge(watch->whereabouts, &bytes, &is_latest);
    if (!is_latest) /* so its other waits should be seen too */
        poller_stir(look->poller, look->time);
    if (stack)
        look_emit(look, (struct event){.type = EVENT_PREEMPTED_IN, .stack = stack});
}

void look_at_runner(struct look *look)
{
    check_step(look);
    find_whereabouts(look);
}
