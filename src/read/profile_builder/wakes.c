/*
 * Fills the threads' tables of waits, and decides who ended each. The candidates are the touch that
 * the recorder matched with the call, and the birth or end of a task, which nobody announces.
 */
#include "read/profile/wakes.h"

#include <math.h>

#include "read/history_decoder/waits.h"
#include "read/path/lives.h"
#include "read/profile_builder/consumers.h"

/* Briefer waits are the waiter's own time. */
#define SHORTEST_WAIT (200 * MICROSECOND)
/* How far the end of a sleep may be misplaced where no switch record dates it. */
#define DATING_ERROR (15 * MILLISECOND)
/* A cause is reported first, and then the waker must get a CPU, or give back its memory. */
#define USUAL_LEAD (100 * MILLISECOND)
#define LONGEST_LEAD SECOND

struct cause {
    uint64_t time;
    const struct past_thread *thread; /* NULL if there is none */
    enum wake_evidence evidence;
    bool is_process_end; /* then `thread` is any of its threads */
};

struct row_place {
    uint32_t thread, row;
};

struct wakes {
    struct past *past;
    GArray *births, *ends;  /* struct cause, by time */
    GHashTable *open_waits; /* by thread: its latest sleep, whose call may yet sleep again */
    GArray *ended_by;       /* struct row_place: those whose waker must be a process's ender */
    GHashTable *quitters;   /* by process: the thread that was seen to end it */
};

static void *create(struct past *past)
{
    return kept_struct(past->keeper, struct wakes, past, kept_array(past->keeper, struct cause),
                       kept_array(past->keeper, struct cause), kept_map(past->keeper, g_free),
                       kept_array(past->keeper, struct row_place), kept_map(past->keeper, NULL));
}

/* A process's threads lie together in the list. */
static bool has_siblings(const struct past *past, const struct past_thread *thread)
{
    const struct past_thread *const *list = (void *)past->thread_list->pdata;
    return (thread->number && list[thread->number - 1]->process == thread->process) ||
           (thread->number + 1 < past->thread_list->len &&
            list[thread->number + 1]->process == thread->process);
}

static void add_row(struct wakes *wakes, const struct past_thread *thread, struct profile_wake row,
                    struct cause cause)
{
    struct past *past = wakes->past;
    row.time = cause.thread ? fmin(past_time(past, cause.time), row.end) : row.end;
    if (wake_has_blocked(&row))
        row.time = fmax(row.time, row.start);
    row.waker = cause.thread ? cause.thread->index : PROFILE_NONE;
    row.waker_tid = cause.thread ? cause.thread->last.tid : 0;
    row.evidence = cause.thread ? cause.evidence : EVIDENCE_NONE;
    profile_add_wake(past->profile, thread->index, row);
    if (row.waker != PROFILE_NONE && cause.is_process_end && has_siblings(past, cause.thread)) {
        uint32_t count = profile_thread_at(past->profile, thread->index)->wakes->len;
        g_array_append_vals(wakes->ended_by, &(struct row_place){thread->index, count - 1}, 1);
    }
}

static struct profile_wake instant(double time, enum wake_kind kind)
{
    return (struct profile_wake){time, time, .peer = PROFILE_NONE, .kind = kind};
}

static int compare_times(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;
    return a->time < b->time ? -1 : a->time > b->time;
}

static struct cause end_of_process(const struct past_thread *thread, enum wake_evidence evidence)
{
    return (struct cause){thread->process->last.end, thread, evidence, true};
}

/* /proc tells only the process that a task came from, whose main thread has to stand in. */
static const struct past_thread *likely_creator(struct past *past, const struct past_thread *thread)
{
    const struct entry_process *process = &thread->process->last;
    if (process->header.detail & PROCESS_EXISTED)
        return NULL;
    /* It dates births roughly, so the creator's may seem to be the later one. */
    int32_t pid = thread->last.tid == process->pid ? process->parent_pid : process->pid;
    return past_thread_with_id(past, pid, thread->last.start + USUAL_LEAD);
}

static void begin(void *self)
{
    struct wakes *wakes = self;
    struct past *past = wakes->past;
    const struct past_process *process = NULL;
    FOR_EACH_THREAD(past) {
        struct cause end = end_of_process(thread, EVIDENCE_INFERRED);
        if (thread->process != process && end.time != TIME_NEVER)
            g_array_append_val(wakes->ends, end);
        process = thread->process;

        uint64_t start = thread->last.start;
        const struct past_thread *creator = thread->creator ?: likely_creator(past, thread);
        if (!creator || start < past->begin)
            continue;
        if (creator->process != thread->process)
            g_array_append_vals(wakes->births, &(struct cause){start, thread, EVIDENCE_INFERRED},
                                1);
        if (thread->index != PROFILE_NONE)
            add_row(wakes, thread, instant(past_time(past, start), WAKE_START),
                    (struct cause){start, creator,
                                   thread->creator ? EVIDENCE_RESULT : EVIDENCE_INFERRED});
    }
    g_array_sort(wakes->births, compare_times);
    g_array_sort(wakes->ends, compare_times);
}

/* The times at which the cause of a sleep's end can have been reported. */
static struct interval reach_of(struct interval sleep)
{
    uint64_t lead = CLAMP((sleep.end - sleep.start) / 10, USUAL_LEAD, LONGEST_LEAD);
    return (struct interval){MAX(excess(sleep.end, lead), excess(sleep.start, DATING_ERROR)),
                             sleep.end + DATING_ERROR};
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* Among those of the waiter's children, the nearest to the end of the sleep. */
static struct cause of_a_child(const GArray *causes, const struct past_thread *waiter,
                               struct interval sleep)
{
    const struct cause *list = (const void *)causes->data;
    struct interval reach = reach_of(sleep);
    size_t low = COUNT_WHILE(i, causes->len, list[i].time < reach.start);
    struct cause found = {0};
    for (size_t i = low; i < causes->len && list[i].time <= reach.end; i++) {
        if (list[i].thread->process->last.parent_pid == waiter->process->last.pid &&
            distance(list[i].time, sleep.end) < distance(found.time, sleep.end))
            found = list[i];
    }
    return found;
}

static struct cause of_the_peer(const struct past_wait *wait, struct interval sleep)
{
    if (!wait->peer)
        return (struct cause){0};
    /* A call that returned a task's end needs no date to prove it. */
    enum wake_evidence evidence =
        wait->ending == ENDED_BY_OBJECT ? EVIDENCE_RESULT : EVIDENCE_INFERRED;
    struct cause end = wait->object_kind == OBJECT_THREAD
                           ? (struct cause){wait->peer->last.end, wait->peer, evidence}
                           : end_of_process(wait->peer, evidence);
    struct interval reach = reach_of(sleep);
    bool fits = evidence == EVIDENCE_RESULT ? end.time != TIME_NEVER
                                            : end.time >= reach.start && end.time <= reach.end;
    return fits ? end : (struct cause){0};
}

static struct cause find_cause(const struct wakes *wakes, const struct past_thread *thread,
                               const struct past_stretch *stretch, struct profile_wake *row)
{
    const struct past_wait *wait = &stretch->wait;
    struct interval sleep = {stretch->start, stretch->end};
    /* A touch that the thread slept on after was for someone else. */
    bool is_touched =
        wait->waker && (stretch->is_likeness || wait->woken_at >= reach_of(sleep).start);
    struct cause touch = {0}, end = {0};
    if (is_touched)
        touch = (struct cause){row->is_brief ? sleep.end : wait->woken_at, wait->waker,
                               wait->ending == ENDED_UNSEEN ? EVIDENCE_RESULT : EVIDENCE_TOUCH};
    if (row->is_brief)
        return touch;
    if (row->request == REQUEST_SPAWN) {
        struct cause child =
            of_a_child(wakes->births, thread, (struct interval){sleep.start, sleep.start});
        child.time = sleep.end;
        return child;
    }
    bool is_signalled = wait->ending == ENDED_BY_SIGNAL && !is_touched;
    bool is_hung_up =
        wait->ending == ENDED_BY_HANGUP || (wait->ending == ENDED_UNSEEN && row->kind == WAKE_PIPE);
    if (row->kind == WAKE_EXIT || row->kind == WAKE_JOIN || is_hung_up)
        end = of_the_peer(wait, sleep);
    if (!end.thread && (is_signalled || (!wait->peer && (row->kind == WAKE_EXIT ||
                                                         wait->ending == ENDED_BY_HANGUP))))
        end = of_a_child(wakes->ends, thread, sleep);
    if (is_signalled && end.thread)
        row->kind = WAKE_EXIT;
    return end.time > touch.time ? end : touch;
}

static enum wake_kind kind_of_object(enum object_kind object)
{
    /* A file that is opened or read without a disk may be a FIFO, or anything. */
    static const enum wake_kind kinds[OBJECT_KIND_COUNT] = {
        [OBJECT_BARRIER] = WAKE_BARRIER,     [OBJECT_FILE_LOCK] = WAKE_FILE_LOCK,
        [OBJECT_PIPE] = WAKE_PIPE,           [OBJECT_SOCKET] = WAKE_SOCKET,
        [OBJECT_EVENTFD] = WAKE_EVENTFD,     [OBJECT_FUTEX] = WAKE_FUTEX,
        [OBJECT_MUTEX] = WAKE_MUTEX,         [OBJECT_RWLOCK] = WAKE_MUTEX,
        [OBJECT_CONDITION] = WAKE_CONDITION, [OBJECT_SEMAPHORE] = WAKE_SEMAPHORE,
        [OBJECT_THREAD] = WAKE_JOIN,         [OBJECT_CHILD] = WAKE_EXIT,
        [OBJECT_SIGNAL] = WAKE_SIGNAL,       [OBJECT_TIME] = WAKE_TIMEOUT};
    return kinds[object];
}

static enum wake_kind kind_of(const struct past_wait *wait)
{
    if (wait->ending == ENDED_BY_TIMEOUT || wait->ending == ENDED_BY_SIGNAL)
        return wait->ending == ENDED_BY_TIMEOUT ? WAKE_TIMEOUT : WAKE_SIGNAL;
    return wait->kind == WAIT_DISK ? WAKE_DISK : kind_of_object(wait->object_kind);
}

/* A history knows a system call by its name. */
static enum wait_request request_of_call(const char *call)
{
    static const struct {
        const char *prefix;
        enum wait_request request;
    } calls[] = {
        {"poll", REQUEST_POLL},     {"ppoll", REQUEST_POLL},      {"select", REQUEST_POLL},
        {"pselect", REQUEST_POLL},  {"epoll_", REQUEST_POLL},     {"io_uring_enter", REQUEST_POLL},
        {"read", REQUEST_READ},     {"pread", REQUEST_READ},      {"recv", REQUEST_READ},
        {"write", REQUEST_WRITE},   {"pwrite", REQUEST_WRITE},    {"send", REQUEST_WRITE},
        {"accept", REQUEST_ACCEPT}, {"connect", REQUEST_CONNECT}, {"vfork", REQUEST_SPAWN},
        {"clone", REQUEST_SPAWN}};
    for (size_t i = 0; call && i < G_N_ELEMENTS(calls); i++) {
        if (g_str_has_prefix(call, calls[i].prefix))
            return calls[i].request;
    }
    return REQUEST_UNKNOWN;
}

static enum wait_request request_of(const struct past_stretch *stretch)
{
    static const enum wait_request requests[OBJECT_KIND_COUNT] = {
        [OBJECT_FILE_LOCK] = REQUEST_LOCK,  [OBJECT_MUTEX] = REQUEST_LOCK,
        [OBJECT_RWLOCK] = REQUEST_LOCK,     [OBJECT_FUTEX] = REQUEST_FUTEX,
        [OBJECT_CONDITION] = REQUEST_FUTEX, [OBJECT_SEMAPHORE] = REQUEST_FUTEX,
        [OBJECT_BARRIER] = REQUEST_FUTEX,   [OBJECT_THREAD] = REQUEST_JOIN,
        [OBJECT_CHILD] = REQUEST_CHILD,     [OBJECT_SIGNAL] = REQUEST_SIGNAL,
        [OBJECT_TIME] = REQUEST_SLEEP};
    const struct past_wait *wait = &stretch->wait;
    if (stretch->gil.is_awaited)
        return REQUEST_GIL;
    return wait->kind == WAIT_DISK ? REQUEST_DISK
                                   : request_of_call(wait->call) ?: requests[wait->object_kind];
}

static void close_wait(void *key, void *value, void *self)
{
    struct wakes *wakes = self;
    const struct past *past = wakes->past;
    const struct past_stretch *sleep = value;
    const struct past_wait *wait = &sleep->wait;
    bool is_open = sleep->end >= past->end && wait->ending == ENDED_UNSEEN;
    if (sleep->end - sleep->start < SHORTEST_WAIT && !sleep->is_likeness && !is_open)
        return;
    g_autofree char *object = past_wait_title(wait);
    bool has_holder = wait->object_kind == OBJECT_PIPE || wait->object_kind == OBJECT_SOCKET ||
                      object_is_lock(wait->object_kind);
    struct profile_wake row = {
        .start = past_time(past, sleep->start),
        .end = past_time(past, sleep->end),
        .deadline = wait->deadline && !sleep->is_likeness ? past_time(past, wait->deadline) : 0,
        .address = object_is_in_memory(wait->object_kind) ? wait->id : 0,
        .object = object,
        .symbol = wait->variable,
        .call = wait->call && *wait->call ? wait->call : NULL,
        .peer = has_holder && wait->peer ? wait->peer->index : PROFILE_NONE,
        .kind = kind_of(wait),
        .request = request_of(sleep),
        .subject = wait->object_kind,
        .ending = wait->ending,
        .is_brief = sleep->is_likeness,
        .has_peer = has_holder && wait->peer,
        .may_time_out = wait->has_timeout && wait->ending == ENDED_UNSEEN,
        .is_open = is_open,
    };
    struct cause cause = {0};
    if (row.kind != WAKE_TIMEOUT && row.kind != WAKE_DISK && !is_open)
        cause = find_cause(wakes, key, sleep, &row);
    /* Its waiters ask again at each timeout, and the interpreter says who has it. */
    if (sleep->gil.is_awaited && !is_open) {
        const struct past_thread *holder =
            past_thread_with_id(wakes->past, sleep->gil.holder, sleep->end);
        if (!cause.thread && holder != key)
            cause = (struct cause){sleep->end, holder, EVIDENCE_RESULT};
        row.kind = WAKE_MUTEX;
    }
    add_row(wakes, key, row, cause);
}

static void add_stretch(void *self, const struct past_thread *thread,
                        const struct past_stretch *stretch)
{
    struct wakes *wakes = self;
    if (stretch->activity != ACTIVITY_BLOCKED || !stretch->has_wait)
        return;
    struct past_stretch *open = g_hash_table_lookup(wakes->open_waits, thread);
    /* A call may sleep more than once. */
    if (open && open->wait.number == stretch->wait.number &&
        (open->end == stretch->start || (!open->is_likeness && !stretch->is_likeness))) {
        open->end = stretch->end;
        return;
    }
    if (open)
        close_wait((void *)thread, open, wakes);
    else
        g_hash_table_insert(wakes->open_waits, (void *)thread,
                            open = g_new(struct past_stretch, 1));
    *open = *stretch;
}

static void read_edge(void *self, const struct entry_header *header)
{
    struct wakes *wakes = self;
    struct past *past = wakes->past;
    const struct entry_edge *entry = (const void *)header;
    const struct past_thread *thread =
        header->type == ENTRY_EDGE ? past_thread(past, entry->thread) : NULL;
    if (!thread || entry->time < past->begin || header->detail >= OBJECT_KIND_COUNT)
        return;
    enum object_kind object = header->detail;
    if (object == OBJECT_UNKNOWN) {
        g_hash_table_insert(wakes->quitters, thread->process, (void *)thread);
        return;
    }
    struct cause cause = {entry->given_at,
                          g_hash_table_lookup(past->threads, GUINT_TO_POINTER(entry->giver)),
                          EVIDENCE_TOUCH};
    if (object == OBJECT_THREAD || object == OBJECT_CHILD) {
        const struct past_thread *ended = past_thread_with_id(past, entry->giver, entry->time);
        cause = !ended                    ? (struct cause){0}
                : object == OBJECT_THREAD ? (struct cause){ended->last.end, ended, EVIDENCE_RESULT}
                                          : end_of_process(ended, EVIDENCE_RESULT);
    }
    if (cause.thread && entry->time <= thread->end)
        add_row(wakes, thread, instant(past_time(past, entry->time), kind_of_object(object)),
                cause);
}

static void settle_enders(struct wakes *wakes)
{
    struct past *past = wakes->past;
    struct profile *profile = past->profile;
    g_autofree uint32_t *enders = g_new(uint32_t, profile->processes->len);
    for (unsigned i = 0; i < past->process_list->len; i++) {
        const struct past_process *process = past->process_list->pdata[i];
        scratch_pass(i, sizeof *process);
        if (process->index == PROFILE_NONE)
            continue;
        const struct past_thread *quitter = g_hash_table_lookup(wakes->quitters, process);
        uint32_t ender = enders[process->index] =
            quitter ? quitter->index : thread_ender(profile, process->first_thread);
        double end = profile_thread_at(profile, ender)->end;
        if (!quitter || ender == process->first_thread || isnan(end))
            continue;
        struct profile_wake row = instant(end, WAKE_QUIT);
        row.time = end;
        row.waker = PROFILE_NONE;
        row.evidence = EVIDENCE_TOUCH;
        profile_add_wake(profile, ender, row);
    }
    FOR_EACH(const struct row_place, place, wakes->ended_by) {
        struct profile_wake *row = &g_array_index(profile_thread_at(profile, place->thread)->wakes,
                                                  struct profile_wake, place->row);
        row->waker = enders[profile_thread_at(profile, row->waker)->process];
        row->waker_tid = profile_thread_at(profile, row->waker)->tid;
    }
}

/* Every join and reap is reported, so one that had to wait has two rows. */
static void drop_repeated_ends(struct profile_thread *thread)
{
    struct profile_wake *rows = (void *)thread->wakes->data;
    size_t kept = 0;
    FOR_EACH_INDEX(i, thread->wakes) {
        struct profile_wake *before = kept ? &rows[kept - 1] : NULL;
        bool is_end = rows[i].kind == WAKE_EXIT || rows[i].kind == WAKE_JOIN;
        if (before && is_end && !wake_has_blocked(&rows[i]) && before->kind == rows[i].kind &&
            before->waker_tid == rows[i].waker_tid)
            before->evidence = EVIDENCE_RESULT;
        else
            rows[kept++] = rows[i];
    }
    thread->wakes->len = kept;
}

/* A word in private memory was changed by some thread of the process, and only one was awake. */
static void infer_wakers(struct profile *profile, uint32_t thread)
{
    FOR_EACH_WAKE(wake, profile_thread_at(profile, thread)) {
        uint32_t candidates[MOST_CANDIDATES];
        if (!wake_lacks_waker(wake) || wake_candidates(profile, thread, wake, candidates) != 1)
            continue;
        wake->waker = candidates[0];
        wake->waker_tid = profile_thread_at(profile, wake->waker)->tid;
        wake->evidence = EVIDENCE_INFERRED;
    }
}

/* But the thread that waits for a child is likelier to have started it. */
static void infer_creators(struct profile *profile, uint32_t thread)
{
    const struct profile_thread *reaper = profile_thread_at(profile, thread);
    FOR_EACH_WAKE(wake, reaper) {
        if (wake->kind != WAKE_EXIT || wake->waker == PROFILE_NONE)
            continue;
        const struct profile_thread *child = profile_thread_at(profile, wake->waker);
        struct profile_wake *birth = thread_wake_at(child, 0);
        if (child->is_main && thread_creator(child) != PROFILE_NONE &&
            birth->evidence == EVIDENCE_INFERRED && reaper->start < child->start &&
            profile_thread_at(profile, birth->waker)->process == reaper->process) {
            birth->waker = thread;
            birth->waker_tid = reaper->tid;
        }
    }
}

static void finish(void *self)
{
    struct wakes *wakes = self;
    struct profile *profile = wakes->past->profile;
    g_hash_table_foreach(wakes->open_waits, close_wait, wakes);
    settle_enders(wakes);
    profile_settle_wakes(profile);
    FOR_EACH_INDEX(i, profile->threads) {
        if (profile_thread_at(profile, i)->wakes)
            drop_repeated_ends(profile_thread_at(profile, i));
        infer_wakers(profile, i);
        infer_creators(profile, i);
    }
}

const struct consumer wakes_consumer = {create, .begin = begin, .read = read_edge,
                                        .stretch = add_stretch, .finish = finish};
