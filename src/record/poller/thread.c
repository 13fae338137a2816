/* One look at one thread. */
#include <elf.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/cpu_list.h"
#include "common/proc/maps.h"
#include "common/wire/arena.h"
#include "record/poller/watch.h"

#define DATING_ATTEMPTS 3
#define LASTING_WAIT (250 * MILLISECOND)
/* A thread is peeked at once it has not slept for this long. */
#define SLEEPLESS (100 * MILLISECOND)
#define RECENT_LOOKS 8
#define RUN_PER_SLIGHT_DELAY 10

struct look {
    struct poller *poller;
    struct thread_watch *watch;
    int32_t pid, tid;
    uint64_t time; /* after the totals were read, and before anything else */
    struct schedstat totals;
    bool has_call, is_denied, is_revisit;
    struct system_call call;
    struct snapshot snapshot;
    struct task_stat stat; /* its state is 0 unless it was read */
};

static ssize_t read_task_file(const struct look *look, struct kept_file *file, const char *name,
                              char text[PROC_TEXT_SIZE])
{
    return kept_file_read(file, text, PROC_TEXT_SIZE, "/proc/%d/task/%d/%s", look->pid, look->tid,
                          name);
}

static void emit(const struct look *look, struct event event)
{
    event.time = look->time;
    event.pid = look->pid;
    event.tid = look->tid;
    poller_emit(look->poller, event);
}

static bool read_totals(const struct look *look, struct schedstat *totals)
{
    char text[PROC_TEXT_SIZE];
    return read_task_file(look, &look->watch->schedstat, "schedstat", text) > 0 &&
           schedstat_parse(text, totals);
}

/* The recorder may lose its CPU between the read and the clock, which would misdate the totals. */
static bool read_dated_totals(struct look *look)
{
    bool has_totals = false;
    look->time = clock_now();
    for (int attempt = 0; attempt < DATING_ATTEMPTS; attempt++) {
        uint64_t before = look->time;
        has_totals = read_totals(look, &look->totals);
        look->time = clock_now();
        if (look->time < before + MILLISECOND)
            break;
    }
    return has_totals;
}

static bool read_stat(struct look *look)
{
    char text[PROC_TEXT_SIZE];
    return read_task_file(look, &look->watch->stat, "stat", text) > 0 &&
           task_stat_parse(text, &look->stat);
}

static bool have_grown(const struct schedstat *before, const struct schedstat *after)
{
    return before->turns != after->turns || before->run_time != after->run_time;
}

static void read_call(struct look *look)
{
    char text[PROC_TEXT_SIZE];
    look->is_denied = read_task_file(look, &look->watch->system_call, "syscall", text) < 0;
    look->has_call = !look->is_denied && system_call_parse(text, &look->call);
}

/* False if the thread ran meanwhile, so that the bytes may belong to no one moment. */
static bool read_stack(struct look *look)
{
    struct schedstat after;
    look->snapshot = (struct snapshot){
        .time = look->time,
        .architecture = ARCHITECTURE_OTHER,
        .pc = look->call.pc,
        .sp = look->call.sp,
        .pc_follows_call = look->call.number != NO_SYSTEM_CALL,
        .bytes_address = look->call.sp,
        .bytes = look->poller->stack,
        .size = task_read_memory(look->tid, look->call.sp, look->poller->stack, SLEEPER_STACK_SIZE),
        .awaited = look->call.number == SYS_futex ? look->call.arguments[0] : 0,
    };
    const struct note_taker *taker = &look->poller->note_taker;
    taker->take(taker->context, look->pid, look->tid, &look->snapshot);
    return read_totals(look, &after) && !have_grown(&look->totals, &after);
}

static bool is_32_bit(const struct look *look)
{
    char header[EI_NIDENT + 1];
    return look->call.sp <= UINT32_MAX &&
           proc_read(header, sizeof header, "/proc/%d/exe", look->pid) == EI_NIDENT &&
           header[EI_CLASS] == ELFCLASS32;
}

/* A wait that lasts may be part of a deadlock, so whom it is for is then found out for certain. */
static void plan_revisit(struct look *look, struct event_wait *wait)
{
    struct thread_watch *watch = look->watch;
    const struct wait_object *object = wait->objects;
    bool is_on_pipe = wait->object_count == 1 && object->kind == OBJECT_PIPE && !object->name;
    if (!look->is_revisit) {
        watch->revisit_at = is_on_pipe || wait->kind == WAIT_LOCK ? look->time + LASTING_WAIT : 0;
    } else if (is_on_pipe) {
        int32_t pid = pipe_ends_find_other(&look->poller->pipes, look->poller->processes_by_id,
                                           object, watch->revisit_at - LASTING_WAIT / 2);
        wait->peer_tid = MAX(pid, 0);
        watch->revisit_at = pid < 0 ? look->poller->pipes.next_search : 0;
    } else {
        watch->revisit_at = 0;
    }
}

static void emit_wait(struct look *look, bool is_steady)
{
    char state = look->stat.state;
    struct event_wait wait = {
        .kind = state == 'T'   ? WAIT_STOPPED
                : state == 't' ? WAIT_TRACED
                : state == 'D' ? WAIT_DISK
                               : WAIT_SLEEP,
        .is_fleeting = !is_steady,
        .system_call = look->has_call && look->call.number >= 0 && !is_steady
                           ? system_call_name(look->call.number)
                           : "",
        .period = POLL_PERIOD,
    };
    struct snapshot snapshot = look->snapshot;
    if (look->has_call && is_steady) {
        wait.snapshot = &snapshot;
        if (!is_32_bit(look)) { /* which numbers its calls differently */
            snapshot.architecture = ARCHITECTURE_NATIVE;
#ifdef __x86_64__
            /* vfork() keeps its return address in rdi, which /proc gives as the first argument. */
            snapshot.registers[5] = look->call.arguments[0];
            snapshot.known_registers = look->call.number == SYS_vfork ? 1 << 5 : 0;
#endif
            system_call_describe(&look->call, look->pid, look->tid, &wait, &look->poller->room);
        }
    }
    plan_revisit(look, &wait);
    emit(look, (struct event){.type = EVENT_WAIT, .wait = wait});
}

static bool has_new_arguments(const struct process_info *process)
{
    g_autoptr(GBytes) now = process_arguments(process->pid);
    g_autoptr(GBytes) known = g_bytes_new_static(process->arguments, process->arguments_size);
    return g_bytes_get_size(now) && !g_bytes_equal(now, known);
}

static bool is_renamed(const struct look *look)
{
    /* The ledger's name may be one that the program chose for the profile alone. */
    const char *last_name = look->watch->kernel_name;
    return strcmp(look->stat.name, *last_name ? last_name : look->watch->info->name) != 0;
}

static bool lacks_arena(int32_t pid)
{
    g_autofree char *name = g_strdup_printf("/memfd:" ARENA_NAME_PREFIX "%d ", getpid());
    return maps_lack(pid, name);
}

/*
 * A new image may fail to join, or come from an exec that passed no hook. A new title looks much
 * the same, so a process that had the runtime is taken to have made an exec only if that is gone.
 */
static bool notice_exec(struct look *look)
{
    struct process_watch *process = look->watch->process;
    bool had_runtime = process->info->has_runtime;
    uint64_t before = process->stack_start, now = look->stat.stack_start;
    process->stack_start = now;
    bool has_moved = before && now && before != now;
    bool may_have_moved = is_renamed(look) || (had_runtime && !before && now);
    if (!has_moved && !(may_have_moved && has_new_arguments(process->info)))
        return false;
    /* The exec may be later than the first reading of the name. */
    if (had_runtime && !(lacks_arena(look->pid) && read_stat(look)))
        return false;
    event_emit(&look->poller->sink,
               &(struct event){EVENT_EXEC, had_runtime ? ORIGIN_RECORDER : ORIGIN_PROC, look->time,
                               look->pid, look->tid, .text = look->stat.name});
    return true;
}

/* For a thread that the kernel does not report on. */
static void notice_exec_or_rename(struct look *look)
{
    if (look->tid == look->pid && notice_exec(look))
        return;
    if (!look->watch->process->info->has_runtime && is_renamed(look))
        emit(look, (struct event){.type = EVENT_THREAD_NAME, .text = look->stat.name});
}

static void emit_accounting(struct look *look, enum run_state state)
{
    struct thread_watch *watch = look->watch;
    char text[PROC_TEXT_SIZE];
    bool may_have_slept = look->totals.turns != watch->totals.turns ||
                          (state == RUN_STATE_ASLEEP && watch->was_runnable);
    uint64_t sleeps_before = watch->sleeps;
    if (watch->info->has_switches)
        watch->sleeps = watch->recorded_sleeps;
    else if (may_have_slept && (read_task_file(look, &watch->status, "status", text) <= 0 ||
                                !proc_number(text, "voluntary_ctxt_switches:", &watch->sleeps)))
        watch->sleeps = ACCOUNTING_UNKNOWN;
    if (watch->sleeps != sleeps_before)
        poller_stir(look->poller, look->time);
    if (watch->sleeps != sleeps_before && sleeps_before != ACCOUNTING_UNKNOWN)
        watch->slept_at = look->time;
    watch->recent_run +=
        excess(look->totals.run_time, watch->totals.run_time) - watch->recent_run / RECENT_LOOKS;
    watch->recent_delay += excess(look->totals.run_delay, watch->totals.run_delay) -
                           watch->recent_delay / RECENT_LOOKS;

    struct event_accounting accounting = {
        .run_time = look->totals.run_time,
        .run_delay = look->totals.run_delay,
        /* A count of records is out of date if some turn out to have been lost. */
        .sleeps = watch->info->has_switches ? ACCOUNTING_UNKNOWN : watch->sleeps,
        .state = state,
        .cpu = look->stat.state ? look->stat.cpu : -1,
    };
    emit(look, (struct event){.type = EVENT_ACCOUNTING, .accounting = accounting});
    watch->totals = look->totals;
    watch->was_runnable = state == RUN_STATE_RUNNABLE;
}

/* It has been given a CPU once more than it has left one. */
static bool is_still_on_cpu(const struct look *look)
{
    char text[PROC_TEXT_SIZE];
    uint64_t preemptions;
    return read_task_file(look, &look->watch->status, "status", text) > 0 &&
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
        emit(look, (struct event){.type = EVENT_IN_STEP, .in_step = verdict});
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
        emit(look, (struct event){.type = EVENT_PREEMPTED_IN, .stack = stack});
}

static void look_closely(struct look *look)
{
    struct thread_watch *watch = look->watch;
    bool is_unreported = !watch->info->has_switches &&
                         (look->tid == look->pid || !watch->process->info->has_runtime);
    bool is_steady = !look->has_call || read_stack(look);
    bool may_have_moved = !watch->info->has_switches && look->totals.turns != watch->totals.turns;
    if (look->has_call || look->is_denied || is_unreported || may_have_moved)
        read_stat(look);

    if (look->stat.state == 'Z' || look->stat.state == 'X') {
        if (!watch->info->has_switches)
            emit_accounting(look, RUN_STATE_ON_CPU);
        emit(look, (struct event){.type = EVENT_THREAD_END});
        return;
    }
    if (is_unreported && look->stat.state)
        notice_exec_or_rename(look);
    if (look->stat.state)
        g_strlcpy(watch->kernel_name, look->stat.name, sizeof watch->kernel_name);
    watch->is_asleep = look->is_denied ? look->stat.state != 'R' : look->has_call;
    emit_accounting(look, watch->is_asleep ? RUN_STATE_ASLEEP : RUN_STATE_RUNNABLE);
    check_step(look);
    find_whereabouts(look);
    if (!look->is_revisit)
        watch->active_at = look->time;
    watch->is_in_seen_sleep = watch->is_asleep && is_steady;
    watch->was_stopped = look->stat.state == 'T';
    if (watch->is_asleep)
        emit_wait(look, is_steady);
}

void thread_watch_look(struct poller *poller, struct thread_watch *watch, bool asks_state)
{
    struct look look = {poller, watch, watch->process->pid, watch->info->tid};
    bool has_totals = read_dated_totals(&look);
    watch->has_switched = false;
    watch->looked_at = look.time;
    if (!has_totals) {
        /* A kernel may be built without schedstat, and then nothing can be said. */
        if (!read_stat(&look) || look.stat.state == 'Z')
            emit(&look, (struct event){.type = EVENT_THREAD_END});
        return;
    }

    bool has_not_run = watch->is_in_seen_sleep && !have_grown(&watch->totals, &look.totals);
    if (!has_not_run || asks_state)
        read_call(&look);
    look.is_revisit =
        has_not_run && asks_state && watch->revisit_at && look.time >= watch->revisit_at;
    if (!has_not_run || (asks_state && !look.has_call) || look.is_revisit)
        look_closely(&look);
    else if (!watch->info->has_switches)
        emit_accounting(&look, RUN_STATE_ASLEEP);
}

void thread_watch_prolong_stop(struct poller *poller, struct thread_watch *watch, uint64_t now)
{
    struct look look = {poller, watch, watch->process->pid, watch->info->tid, now, watch->totals};
    if (watch->was_stopped && !watch->info->has_switches)
        emit_accounting(&look, RUN_STATE_ASLEEP);
}

void thread_watch_check_priority(struct poller *poller, struct thread_watch *watch, uint64_t now)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t deadline_parameters[3];
    } attributes = {0};
    const struct thread_info *thread = watch->info;
    cpu_set_t allowed;
    watch->checked_at = now;
    if (syscall(SYS_sched_getattr, thread->tid, &attributes, sizeof attributes, 0) < 0)
        return;
    if (sched_getaffinity(thread->tid, sizeof allowed, &allowed) < 0)
        CPU_ZERO(&allowed);

    g_autofree char *cpus = cpu_list_format(&allowed);
    struct event_priority seen = {attributes.nice, attributes.policy, attributes.priority, cpus};
    if (!thread->priority_time || !priority_equal(&seen, &thread->priority))
        poller_emit(poller, (struct event){.type = EVENT_PRIORITY,
                                           .time = now,
                                           .pid = thread->process->pid,
                                           .tid = thread->tid,
                                           .priority = seen});
}

void thread_watch_destroy(struct thread_watch *watch)
{
    kept_file_close(&watch->schedstat);
    kept_file_close(&watch->system_call);
    kept_file_close(&watch->stat);
    kept_file_close(&watch->status);
    g_free(watch->peeks);
    g_clear_pointer(&watch->whereabouts, whereabouts_destroy);
    g_free(watch);
}
