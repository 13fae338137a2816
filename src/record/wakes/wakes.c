#include "record/wakes/wakes.h"

#include "common/base/keys.h"
#include "common/proc/maps.h"
#include "record/wakes/pairs.h"

#define TOUCHES_KEPT 8
#define MOST_OBJECTS 65536
/* A woken thread may starve for this long, and still find its waker. */
#define MEMORY (3 * SECOND)
/* A touch is reported before the act, and stands for those that follow it closely. */
#define LEAD (2 * TOUCH_SPACING * MICROSECOND)
/* A steady stream gives an edge this often, which is enough to keep its two ends in step. */
#define EDGE_SPACING (5 * MILLISECOND)

struct deed {
    uint64_t time;
    uint32_t thread, process; /* serials */
    enum touch_role role;
    bool is_shared; /* its object was made for several processes */
};

/* The latest touches of one object. */
struct trail {
    uint64_t count;
    struct deed deeds[TOUCHES_KEPT];
    struct deed unread; /* the first write since the last read; its time is 0 if there is none */
    uint64_t edge_at;
};

struct wakes {
    struct event_sink next;
    bool reads_processes;
    GHashTable *trails;
    struct pairs *pairs;
    GHashTable *ended_threads; /* the tids of those not yet joined, by their handles */
    GHashTable *pollers; /* the threads that have asked for a child in vain, and not waited since */
};

struct wakes *wakes_create(bool reads_processes, struct event_sink next)
{
    struct wakes wakes = {next,
                          reads_processes,
                          g_hash_table_new_full(key_hash, NULL, NULL, g_free),
                          pairs_create(),
                          g_hash_table_new(key_hash, NULL),
                          g_hash_table_new(NULL, NULL)};
    return g_memdup2(&wakes, sizeof wakes);
}

void wakes_destroy(struct wakes *wakes)
{
    g_hash_table_unref(wakes->trails);
    g_hash_table_unref(wakes->ended_threads);
    g_hash_table_unref(wakes->pollers);
    pairs_destroy(wakes->pairs);
    g_free(wakes);
}

/* An address has a trail in each process, and for `process` 0 one in all together. */
static void *key_of(enum medium medium, uint64_t id, uint32_t process)
{
    return (void *)(scatter(id + scatter(process)) + medium);
}

/* Of the touches that the holder of this end waits for. */
static void *key_of_other_end(const struct wakes *wakes, const struct event *event,
                              struct touch end)
{
    if (end.medium == MEDIUM_UNIX_SOCKET)
        end.id = pairs_other_end(wakes->pairs, end.id);
    else if (end.medium == MEDIUM_IP_SOCKET)
        end.id ^= 1;
    else if (end.medium == MEDIUM_SIGNAL)
        end.id = event->pid;
    return key_of(end.medium, end.id, 0);
}

static bool is_stream(enum medium medium)
{
    return medium == MEDIUM_PIPE || medium == MEDIUM_UNIX_SOCKET || medium == MEDIUM_IP_SOCKET;
}

static void add_deed(struct wakes *wakes, void *key, struct deed deed, bool is_to_come)
{
    struct trail *trail = g_hash_table_lookup(wakes->trails, key);
    if (!trail && g_hash_table_size(wakes->trails) < MOST_OBJECTS)
        g_hash_table_insert(wakes->trails, key, trail = g_new0(struct trail, 1));
    if (!trail)
        return;
    trail->deeds[trail->count++ % TOUCHES_KEPT] = deed;
    /* What a write that has returned gave may have been read already. */
    if (deed.role == ROLE_GIVE && is_to_come && !trail->unread.time)
        trail->unread = deed;
}

static void emit_edge(struct wakes *wakes, const struct event *cause, struct event_edge edge)
{
    event_emit(&wakes->next,
               &(struct event){EVENT_EDGE, ORIGIN_RECORDER, cause->time, cause->pid, cause->tid,
                               .edge = edge, .process = cause->process, .thread = cause->thread});
}

static void note_read(struct wakes *wakes, const struct event *event, struct touch touch)
{
    struct trail *trail = g_hash_table_lookup(wakes->trails, key_of_other_end(wakes, event, touch));
    if (!trail)
        return;
    struct deed write = trail->unread;
    trail->unread.time = 0;
    if (event->type != EVENT_TOUCH || !write.time || write.thread == event->thread->serial ||
        event->time < trail->edge_at + EDGE_SPACING)
        return;
    trail->edge_at = event->time;
    emit_edge(wakes, event,
              (struct event_edge){touch.medium == MEDIUM_PIPE ? OBJECT_PIPE : OBJECT_SOCKET,
                                  write.thread, write.time});
}

static void note_process_end(struct wakes *wakes, const struct event *event, struct touch touch)
{
    void *thread = GUINT_TO_POINTER(event->thread->serial);
    if (touch.role == ROLE_REFUSED) {
        g_hash_table_add(wakes->pollers, thread);
    } else if (touch.role == ROLE_TAKE) {
        g_hash_table_remove(wakes->pollers, thread);
        emit_edge(wakes, event, (struct event_edge){OBJECT_CHILD, touch.id});
    } else if (touch.role == ROLE_GIVE) {
        emit_edge(wakes, event, (struct event_edge){OBJECT_UNKNOWN});
    }
}

static void note_thread_end(struct wakes *wakes, const struct event *event, struct touch touch)
{
    void *handle = key_of(touch.medium, touch.id, event->thread->process->serial), *tid;
    if (touch.role == ROLE_GIVE) {
        /* Those of detached threads are never taken. */
        if (g_hash_table_size(wakes->ended_threads) == MOST_OBJECTS)
            g_hash_table_remove_all(wakes->ended_threads);
        g_hash_table_insert(wakes->ended_threads, handle, GINT_TO_POINTER(event->tid));
    } else if (g_hash_table_steal_extended(wakes->ended_threads, handle, NULL, &tid)) {
        emit_edge(wakes, event, (struct event_edge){OBJECT_THREAD, GPOINTER_TO_INT(tid)});
    }
}

static void note_touch(struct wakes *wakes, const struct event *event, struct touch touch)
{
    if (touch.medium == MEDIUM_THREAD_END || touch.medium == MEDIUM_PROCESS_END) {
        (touch.medium == MEDIUM_THREAD_END ? note_thread_end : note_process_end)(wakes, event,
                                                                                 touch);
        return;
    }
    if (touch.role >= ROLE_PAIRED) {
        pairs_note(wakes->pairs, &touch);
        return;
    }
    if (touch.role == ROLE_TAKE && is_stream(touch.medium))
        note_read(wakes, event, touch);
    struct deed deed = {event->time, event->thread->serial, event->thread->process->serial,
                        touch.role, touch.detail == 1};
    add_deed(wakes, key_of(touch.medium, touch.id, 0), deed, event->type == EVENT_TOUCH);
    if (medium_is_in_memory(touch.medium))
        add_deed(wakes, key_of(touch.medium, touch.id, deed.process), deed, false);
}

static bool is_during(const struct deed *deed, const struct event *call)
{
    return deed->time + LEAD >= call->wait.call->start && deed->thread != call->thread->serial;
}

/* Data wakes its reader at once. Any other touch may have been for somebody else, if one follows.
 */
static const struct deed *find_deed(const struct wakes *wakes, void *key, const struct event *event,
                                    struct touch cause)
{
    const struct trail *trail = g_hash_table_lookup(wakes->trails, key);
    if (!trail)
        return NULL;
    if (is_stream(cause.medium) && cause.role == ROLE_GIVE &&
        trail->unread.time >= event->wait.call->start && is_during(&trail->unread, event))
        return &trail->unread;
    for (uint64_t age = 1; age <= MIN(trail->count, TOUCHES_KEPT); age++) {
        const struct deed *deed = &trail->deeds[(trail->count - age) % TOUCHES_KEPT];
        bool unlocks = deed->role == ROLE_CLOSE && cause.medium == MEDIUM_FILE;
        if ((deed->role == cause.role || unlocks) && is_during(deed, event))
            return deed;
    }
    return NULL;
}

static const struct deed *find_touch(const struct wakes *wakes, const struct event *event,
                                     struct touch cause)
{
    const struct deed *anywhere =
        find_deed(wakes, key_of_other_end(wakes, event, cause), event, cause);
    if (!anywhere || !medium_is_in_memory(cause.medium))
        return anywhere;
    uint32_t process = event->thread->process->serial;
    const struct deed *here =
        find_deed(wakes, key_of(cause.medium, cause.id, process), event, cause);
    if (here || anywhere->is_shared)
        return here ?: anywhere;
    /* It costs a look at /proc, which a brief call is not worth. */
    bool is_shared = wakes->reads_processes && !event->wait.call->weight &&
                     maps_is_shared(event->pid, event->tid, cause.id);
    return is_shared ? anywhere : NULL;
}

/* A process that ends closes its descriptors unannounced, so its end will have to tell. */
static uint32_t last_writer(const struct wakes *wakes, const struct event *event)
{
    const struct trail *trail =
        g_hash_table_lookup(wakes->trails, key_of_other_end(wakes, event, event->wait.call->cause));
    for (uint64_t age = 1; trail && age <= MIN(trail->count, TOUCHES_KEPT); age++) {
        const struct deed *deed = &trail->deeds[(trail->count - age) % TOUCHES_KEPT];
        if (deed->role == ROLE_GIVE && deed->process != event->thread->process->serial)
            return deed->thread;
    }
    return 0;
}

static void match_call(struct wakes *wakes, struct event *event)
{
    static const struct wait_object any_child = {OBJECT_CHILD, -1};
    struct event_wait *wait = &event->wait;
    struct touch cause = wait->call->cause;
    const struct deed *deed = find_touch(wakes, event, cause);
    /* poll() does not say whether what it found was data or the end of it. */
    if (!deed && cause.role == ROLE_GIVE && is_stream(cause.medium))
        deed = find_touch(wakes, event, (struct touch){cause.id, 0, cause.medium, ROLE_CLOSE});
    if (deed) {
        wait->waker = deed->thread;
        wait->woken_at = deed->time;
    }
    if (wait->ending == ENDED_BY_HANGUP)
        wait->peer = last_writer(wakes, event);
    /* A sleep between two questions after a child is a wait for that child. */
    if (g_hash_table_remove(wakes->pollers, GUINT_TO_POINTER(event->thread->serial)) &&
        wait->ending == ENDED_BY_TIMEOUT &&
        (!wait->object_count || wait->objects->kind == OBJECT_TIME)) {
        wait->objects = &any_child;
        wait->object_count = 1;
    }
    /* A read or write that has waited goes on to take or give, and may so wake the other side. */
    if (is_stream(cause.medium) && cause.role != ROLE_CLOSE) {
        cause.role = cause.role == ROLE_GIVE ? ROLE_TAKE : ROLE_GIVE;
        note_touch(wakes, event, cause);
    }
}

static gboolean is_cold(G_GNUC_UNUSED void *key, void *value, void *now)
{
    const struct trail *trail = value;
    return trail->deeds[(trail->count - 1) % TOUCHES_KEPT].time + MEMORY < *(uint64_t *)now;
}

void wakes_accept(void *stage, const struct event *event)
{
    struct wakes *wakes = stage;
    if (event->type == EVENT_CALL && event->thread) {
        struct event resolved = *event;
        match_call(wakes, &resolved);
        event_emit(&wakes->next, &resolved);
        return;
    }
    if (event->type == EVENT_TOUCH && event->thread)
        note_touch(wakes, event, event->touch);
    else if (event->type == EVENT_THREAD && event->change.kind == TASK_ENDED)
        g_hash_table_remove(wakes->pollers, GUINT_TO_POINTER(event->thread->serial));
    else if (event->type == EVENT_SETTLE)
        g_hash_table_foreach_remove(wakes->trails, is_cold, (void *)&event->time);
    event_emit(&wakes->next, event);
}
