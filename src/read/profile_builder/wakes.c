/* Births and waits as the profile's wakes. The end of a task is a wake that nobody announces. */
#include "read/profile/wakes.h"
#include "read/history_decoder/waits.h"
#include "read/profile_builder/consumers.h"

/* Briefer waits are the waiter's own time. */
#define SHORTEST_WAIT (200 * MICROSECOND)
/* How far the end of a sleep may be misplaced where no switch record dates it. */
#define DATING_ERROR (15 * MILLISECOND)
/* A process reports its end, and then takes time to give back its memory, and to get a CPU. */
#define USUAL_EXIT (100 * MILLISECOND)
#define LONGEST_EXIT SECOND

/* The birth of a thread, or the end of a process by that of its last thread. */
struct milestone {
    uint64_t time;
    const struct past_thread *thread;
};

struct open_wait {
    struct interval time;
    struct past_wait wait;
};

struct wakes {
    struct past *past;
    GArray *births, *ends;    /* by time */
    GHashTable *last_threads; /* by process */
    GHashTable *open_waits;   /* by thread: the latest, whose call may yet sleep again */
};

static void *create(struct past *past)
{
    struct wakes wakes = {past, g_array_new(false, false, sizeof(struct milestone)),
                          g_array_new(false, false, sizeof(struct milestone)),
                          g_hash_table_new(NULL, NULL),
                          g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&wakes, sizeof wakes);
}

static void destroy(void *self)
{
    struct wakes *wakes = self;
    g_array_unref(wakes->births);
    g_array_unref(wakes->ends);
    g_hash_table_unref(wakes->last_threads);
    g_hash_table_unref(wakes->open_waits);
    g_free(wakes);
}

static void add_wake(struct past *past, const struct past_thread *thread, struct interval time,
                     enum wake_kind kind, struct milestone cause, const char *object)
{
    profile_add_wake(
        past->profile, thread->index,
        (struct profile_wake){
            .start = past_time(past, time.start),
            .end = past_time(past, time.end),
            .time =
                past_time(past, cause.thread ? CLAMP(cause.time, time.start, time.end) : time.end),
            .object = object,
            .waker = cause.thread ? cause.thread->index : PROFILE_NONE,
            .waker_tid = cause.thread ? cause.thread->last.tid : 0,
            .kind = kind});
}

static int compare_times(const void *left, const void *right)
{
    const struct milestone *a = left, *b = right;
    return a->time < b->time ? -1 : a->time > b->time;
}

/* Of threads that end together with their process, the one that called exit() ran last. */
static bool ends_later(const struct past_thread *a, const struct past_thread *b)
{
    return a->last.end > b->last.end + (b->last.tid == b->process->last.pid ? DATING_ERROR : 0);
}

static void begin(void *self)
{
    struct wakes *wakes = self;
    struct past *past = wakes->past;
    for (unsigned i = 0; i < past->thread_list->len; i++) {
        const struct past_thread *thread = past->thread_list->pdata[i];
        const struct past_thread *last = g_hash_table_lookup(wakes->last_threads, thread->process);
        if (!last || ends_later(thread, last))
            g_hash_table_insert(wakes->last_threads, thread->process, (void *)thread);
        uint64_t start = thread->last.start;
        if (!thread->creator || start < past->begin)
            continue;
        g_array_append_vals(wakes->births, &(struct milestone){start, thread}, 1);
        if (thread->index != PROFILE_NONE)
            add_wake(past, thread, (struct interval){start, start}, WAKE_START,
                     (struct milestone){start, thread->creator}, NULL);
    }
    for (unsigned i = 0; i < past->process_list->len; i++) {
        const struct past_process *process = past->process_list->pdata[i];
        struct milestone end = {process->last.end,
                                g_hash_table_lookup(wakes->last_threads, process)};
        if (end.thread && end.time != TIME_NEVER)
            g_array_append_val(wakes->ends, end);
    }
    g_array_sort(wakes->births, compare_times);
    g_array_sort(wakes->ends, compare_times);
}

static uint64_t earliest_cause(struct interval wait)
{
    uint64_t lead = CLAMP((wait.end - wait.start) / 10, USUAL_EXIT, LONGEST_EXIT);
    return MAX(excess(wait.end, lead), excess(wait.start, DATING_ERROR));
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* Among those of the waiter's children, the nearest to the end of the wait. */
static struct milestone of_a_child(const GArray *milestones, const struct past_thread *waiter,
                                   struct interval wait)
{
    const struct milestone *list = (const void *)milestones->data;
    size_t low = 0;
    for (size_t high = milestones->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (list[middle].time < earliest_cause(wait))
            low = middle + 1;
        else
            high = middle;
    }
    struct milestone found = {0};
    for (size_t i = low; i < milestones->len && list[i].time <= wait.end + DATING_ERROR; i++) {
        if (list[i].thread->process->last.parent_pid == waiter->process->last.pid &&
            distance(list[i].time, wait.end) < distance(found.time, wait.end))
            found = list[i];
    }
    return found;
}

static struct milestone of_the_peer(const struct wakes *wakes, const struct open_wait *open)
{
    const struct past_thread *peer = open->wait.peer;
    struct milestone end = {0};
    if (peer && open->wait.object_kind == OBJECT_THREAD)
        end = (struct milestone){peer->last.end, peer};
    else if (peer)
        end = (struct milestone){peer->process->last.end,
                                 g_hash_table_lookup(wakes->last_threads, peer->process)};
    /* A call that returned a task's end needs no date to prove it. */
    bool is_certain = open->wait.ending == ENDED_BY_OBJECT;
    bool fits = is_certain ? end.time != TIME_NEVER
                           : end.time <= open->time.end + DATING_ERROR &&
                                 end.time >= earliest_cause(open->time);
    return fits ? end : (struct milestone){0};
}

/* After vfork, a parent sleeps until its child makes an exec. */
static bool is_for_new_child(const struct past_wait *wait)
{
    return wait->call &&
           (g_str_equal(wait->call, "vfork") || g_str_has_prefix(wait->call, "clone"));
}

static struct milestone find_cause(const struct wakes *wakes, const struct past_thread *thread,
                                   const struct open_wait *open, enum wake_kind *kind)
{
    const struct past_wait *wait = &open->wait;
    struct interval time = open->time;
    /* A touch long before the end of the sleep was for someone else. */
    bool is_timely =
        wait->waker && wait->woken_at + 2 * DATING_ERROR + (time.end - time.start) / 10 >= time.end;
    struct milestone touch = {is_timely ? wait->woken_at : 0, is_timely ? wait->waker : NULL},
                     end = {0};
    bool is_signalled = wait->ending == ENDED_BY_SIGNAL && !touch.thread;
    bool is_hung_up =
        wait->ending == ENDED_BY_HANGUP || (wait->ending == ENDED_UNSEEN && *kind == WAKE_PIPE);

    if (is_for_new_child(wait)) {
        struct interval birth = {time.start, time.start};
        return (struct milestone){time.end, of_a_child(wakes->births, thread, birth).thread};
    }
    if (*kind == WAKE_EXIT || *kind == WAKE_JOIN || is_hung_up)
        end = of_the_peer(wakes, open);
    if (!end.thread &&
        (is_signalled || (!wait->peer && (*kind == WAKE_EXIT || wait->ending == ENDED_BY_HANGUP))))
        end = of_a_child(wakes->ends, thread, time);
    if (is_signalled && end.thread)
        *kind = WAKE_EXIT;
    return end.time > touch.time ? end : touch;
}

static enum wake_kind kind_of(const struct past_wait *wait)
{
    static const enum wake_kind kinds[OBJECT_KIND_COUNT] = {
        [OBJECT_FILE] = WAKE_DISK,           [OBJECT_FILE_LOCK] = WAKE_FILE_LOCK,
        [OBJECT_PIPE] = WAKE_PIPE,           [OBJECT_SOCKET] = WAKE_SOCKET,
        [OBJECT_EVENTFD] = WAKE_EVENTFD,     [OBJECT_FUTEX] = WAKE_FUTEX,
        [OBJECT_MUTEX] = WAKE_MUTEX,         [OBJECT_RWLOCK] = WAKE_MUTEX,
        [OBJECT_CONDITION] = WAKE_CONDITION, [OBJECT_SEMAPHORE] = WAKE_SEMAPHORE,
        [OBJECT_THREAD] = WAKE_JOIN,         [OBJECT_CHILD] = WAKE_EXIT,
        [OBJECT_SIGNAL] = WAKE_SIGNAL,       [OBJECT_TIME] = WAKE_TIMEOUT};
    if (wait->ending == ENDED_BY_TIMEOUT || wait->ending == ENDED_BY_SIGNAL)
        return wait->ending == ENDED_BY_TIMEOUT ? WAKE_TIMEOUT : WAKE_SIGNAL;
    if (wait->kind == WAIT_DISK)
        return WAKE_DISK;
    /* A file that is opened or read without a disk may be a FIFO, or anything. */
    return wait->object_kind == OBJECT_FILE ? WAKE_OTHER : kinds[wait->object_kind];
}

static void close_wait(void *key, void *value, void *self)
{
    const struct wakes *wakes = self;
    const struct open_wait *open = value;
    enum wake_kind kind = kind_of(&open->wait);
    struct milestone cause = {0};
    if (kind != WAKE_TIMEOUT && kind != WAKE_DISK && open->time.end < wakes->past->end)
        cause = find_cause(wakes, key, open, &kind);
    g_autofree char *object = past_wait_title(&open->wait);
    if (open->time.end - open->time.start >= SHORTEST_WAIT &&
        (kind != WAKE_OTHER || object || cause.thread))
        add_wake(wakes->past, key, open->time, kind, cause, object);
}

static void add_stretch(void *self, const struct past_thread *thread,
                        const struct past_stretch *stretch)
{
    struct wakes *wakes = self;
    if (stretch->activity != ACTIVITY_BLOCKED || !stretch->has_wait || stretch->is_likeness)
        return;
    struct open_wait *open = g_hash_table_lookup(wakes->open_waits, thread);
    if (open && open->wait.number == stretch->wait.number) {
        open->time.end = stretch->end;
        return;
    }
    if (open)
        close_wait((void *)thread, open, wakes);
    else
        g_hash_table_insert(wakes->open_waits, (void *)thread, open = g_new(struct open_wait, 1));
    *open = (struct open_wait){{stretch->start, stretch->end}, stretch->wait};
}

static void finish(void *wakes)
{
    g_hash_table_foreach(((struct wakes *)wakes)->open_waits, close_wait, wakes);
}

const struct consumer wakes_consumer = {create, .begin = begin, .stretch = add_stretch,
                                        .finish = finish, .destroy = destroy};
