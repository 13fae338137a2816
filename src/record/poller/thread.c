/* One look at one thread. */
#include <elf.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/cpu_list.h"
#include "common/proc/optional_call.h"
#include "record/poller/look.h"

#define DATING_ATTEMPTS 3
#define LASTING_WAIT (250 * MILLISECOND)
#define RECENT_LOOKS 8

static bool read_totals(const struct look *look, struct schedstat *totals)
{
    char text[PROC_TEXT_SIZE];
    return look_read_file(look, &look->watch->schedstat, "schedstat", text) > 0 &&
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

static bool have_grown(const struct schedstat *before, const struct schedstat *after)
{
    return before->turns != after->turns || before->run_time != after->run_time;
}

static void read_call(struct look *look)
{
    char text[PROC_TEXT_SIZE];
    look->is_denied = look_read_file(look, &look->watch->system_call, "syscall", text) < 0;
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
    look_emit(look, (struct event){.type = EVENT_WAIT, .wait = wait});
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
    else if (may_have_slept && (look_read_file(look, &watch->status, "status", text) <= 0 ||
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
    look_emit(look, (struct event){.type = EVENT_ACCOUNTING, .accounting = accounting});
    watch->totals = look->totals;
    watch->was_runnable = state == RUN_STATE_RUNNABLE;
}

static void look_closely(struct look *look)
{
    struct thread_watch *watch = look->watch;
    bool is_unreported = !watch->info->has_switches &&
                         (look->tid == look->pid || !watch->process->info->has_runtime);
    bool is_steady = !look->has_call || read_stack(look);
    look->has_had_turn = !watch->info->has_switches && look->totals.turns != watch->totals.turns;
    if (look->has_call || look->is_denied || is_unreported || look->has_had_turn)
        look_read_stat(look);

    if (look->stat.state == 'Z' || look->stat.state == 'X') {
        /* It may have done much since the look began, even an exec, and its end must follow. */
        if (read_dated_totals(look) && !watch->info->has_switches)
            emit_accounting(look, RUN_STATE_ON_CPU);
        look_emit(look, (struct event){.type = EVENT_THREAD_END});
        return;
    }
    if (is_unreported && look->stat.state)
        look_for_exec_or_rename(look);
    if (look->stat.state)
        g_strlcpy(watch->kernel_name, look->stat.name, sizeof watch->kernel_name);
    watch->is_asleep = look->is_denied ? look->stat.state != 'R' : look->has_call;
    emit_accounting(look, watch->is_asleep ? RUN_STATE_ASLEEP : RUN_STATE_RUNNABLE);
    look_at_runner(look);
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
        if (!look_read_stat(&look) || look.stat.state == 'Z')
            look_emit(&look, (struct event){.type = EVENT_THREAD_END});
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
    if (optional_system_call(SYS_sched_getattr, thread->tid, (long)&attributes, sizeof attributes,
                             0) < 0)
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
