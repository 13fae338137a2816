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
#define DATING_ERROR (100 * MICROSECOND)

struct deed {
    uint64_t time;
    uint32_t thread, process; /* serials */
    enum touch_role role;
};

/* The latest touches of one object. */
struct trail {
    uint64_t count;
    struct deed deeds[TOUCHES_KEPT];
};

struct wakes {
    struct event_sink next;
    bool reads_processes;
    GHashTable *trails;
    struct pairs *pairs;
};

struct wakes *wakes_create(bool reads_processes, struct event_sink next)
{
    struct wakes wakes = {next, reads_processes,
                          g_hash_table_new_full(key_hash, NULL, NULL, g_free), pairs_create()};
    return g_memdup2(&wakes, sizeof wakes);
}

void wakes_destroy(struct wakes *wakes)
{
    g_hash_table_unref(wakes->trails);
    pairs_destroy(wakes->pairs);
    g_free(wakes);
}

/* An address has a trail in each process, and for `process` 0 one in all together. */
static void *key_of(enum medium medium, uint64_t id, uint32_t process)
{
    return (void *)(scatter(id + scatter(process)) + medium);
}

static void add_deed(struct wakes *wakes, void *key, struct deed deed)
{
    struct trail *trail = g_hash_table_lookup(wakes->trails, key);
    if (!trail && g_hash_table_size(wakes->trails) < MOST_OBJECTS)
        g_hash_table_insert(wakes->trails, key, trail = g_new0(struct trail, 1));
    if (trail)
        trail->deeds[trail->count++ % TOUCHES_KEPT] = deed;
}

static void note_touch(struct wakes *wakes, const struct event *event, struct touch touch)
{
    if (touch.role >= ROLE_PAIRED) {
        pairs_note(wakes->pairs, &touch);
        return;
    }
    struct deed deed = {event->time, event->thread->serial, event->thread->process->serial,
                        touch.role};
    add_deed(wakes, key_of(touch.medium, touch.id, 0), deed);
    if (medium_is_in_memory(touch.medium))
        add_deed(wakes, key_of(touch.medium, touch.id, deed.process), deed);
}

/* The last that fits before the wake; or if the thread starved through too many, the first after.
 */
static const struct deed *find_deed(const struct wakes *wakes, void *key, const struct event *event)
{
    const struct event_call *call = event->wait.call;
    const struct trail *trail = g_hash_table_lookup(wakes->trails, key);
    bool knows_delay = call->delay != ACCOUNTING_UNKNOWN && event->wait.kind != WAIT_LOCK;
    uint64_t woken_by = excess(event->time, knows_delay ? call->delay : 0) + DATING_ERROR;
    const struct deed *found = NULL;
    for (uint64_t age = 1; trail && age <= MIN(trail->count, TOUCHES_KEPT); age++) {
        const struct deed *deed = &trail->deeds[(trail->count - age) % TOUCHES_KEPT];
        bool fits = deed->role == call->cause.role ||
                    (deed->role == ROLE_CLOSE && call->cause.role != ROLE_TAKE && !found &&
                     (event->wait.object_count && event->wait.objects->kind == OBJECT_FILE_LOCK));
        if (deed->time + LEAD < call->start)
            break;
        if (deed->thread == event->thread->serial || !fits)
            continue;
        found = deed;
        if (deed->time <= woken_by)
            break;
    }
    return found;
}

static void *key_of_cause(const struct wakes *wakes, const struct event *event)
{
    struct touch cause = event->wait.call->cause;
    if (cause.medium == MEDIUM_UNIX_SOCKET)
        cause.id = pairs_other_end(wakes->pairs, cause.id);
    else if (cause.medium == MEDIUM_IP_SOCKET)
        cause.id ^= 1;
    else if (cause.medium == MEDIUM_SIGNAL)
        cause.id = event->pid;
    return key_of(cause.medium, cause.id, 0);
}

static const struct deed *find_waker(const struct wakes *wakes, const struct event *event)
{
    struct touch cause = event->wait.call->cause;
    const struct deed *anywhere = find_deed(wakes, key_of_cause(wakes, event), event);
    if (!anywhere || !medium_is_in_memory(cause.medium))
        return anywhere;
    uint32_t process = event->thread->process->serial;
    const struct deed *here = find_deed(wakes, key_of(cause.medium, cause.id, process), event);
    if (here)
        return here;
    return wakes->reads_processes && maps_is_shared(event->pid, event->tid, cause.id) ? anywhere
                                                                                      : NULL;
}

/* A process that ends closes its descriptors unannounced, so its end will have to tell. */
static uint32_t last_writer(const struct wakes *wakes, const struct event *event)
{
    const struct trail *trail = g_hash_table_lookup(wakes->trails, key_of_cause(wakes, event));
    for (uint64_t age = 1; trail && age <= MIN(trail->count, TOUCHES_KEPT); age++) {
        const struct deed *deed = &trail->deeds[(trail->count - age) % TOUCHES_KEPT];
        if (deed->role == ROLE_GIVE && deed->process != event->thread->process->serial)
            return deed->thread;
    }
    return 0;
}

static void find_ending(struct wakes *wakes, struct event *event)
{
    struct event_call call = *event->wait.call;
    const struct deed *deed = find_waker(wakes, event);
    /* poll() does not say whether what it found was data or the end of it. */
    if (!deed && call.cause.role == ROLE_GIVE && call.cause.medium <= MEDIUM_IP_SOCKET) {
        struct event closing = *event;
        call.cause.role = ROLE_CLOSE;
        closing.wait.call = &call;
        deed = find_waker(wakes, &closing);
    }
    if (deed) {
        event->wait.waker = deed->thread;
        event->wait.woken_at = deed->time;
    }
    if (event->wait.ending == ENDED_BY_HANGUP)
        event->wait.peer = last_writer(wakes, event);
    /* A read or write that has waited goes on to take or give, and may so wake the other side. */
    struct touch done = event->wait.call->cause;
    if (done.medium && done.medium <= MEDIUM_IP_SOCKET && done.role != ROLE_CLOSE) {
        done.role = done.role == ROLE_GIVE ? ROLE_TAKE : ROLE_GIVE;
        note_touch(wakes, event, done);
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
    if (event->type == EVENT_CALL && event->thread && !event->wait.call->weight) {
        struct event resolved = *event;
        find_ending(wakes, &resolved);
        event_emit(&wakes->next, &resolved);
        return;
    }
    if (event->type == EVENT_TOUCH && event->thread)
        note_touch(wakes, event, event->touch);
    else if (event->type == EVENT_SETTLE)
        g_hash_table_foreach_remove(wakes->trails, is_cold, (void *)&event->time);
    event_emit(&wakes->next, event);
}
