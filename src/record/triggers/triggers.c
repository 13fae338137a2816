/*
 * A stall is a thread that has slept before and now stays busy, waits for a lock or the disk, or
 * waits in a place where it is not used to. A thread that idles where it always does is not
 * stalled.
 */
#include "record/triggers/triggers.h"

#include "common/base/error.h"
#include "common/base/loops.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/events/stretch.h"
#include "common/events/task.h"

#define KNOWN_PLACES 8
#define RARITY 8 /* a place is unusual if another has had this many times its waits */
/* A wait may have been over for this long when the time is settled. */
#define UNSETTLED_TIME (100 * MILLISECOND)
#define MOST_OPEN_INTERVALS 65536

struct rhythm {
    const struct thread_info *thread;
    struct place {
        unsigned stack, waits;
    } places[KNOWN_PLACES];
    uint64_t wait_start; /* of the latest, which is told again when it ends */
    bool has_slept, is_busy, is_waiting;
    uint64_t since; /* when the busy time or the wait began; TIME_NEVER if it is not watched */
};

struct open_interval {
    uint64_t id;
    uint32_t process;
    uint64_t start;
    const struct trigger *trigger;
};

struct triggers {
    const struct trigger *list, *end;
    uint64_t longest_stall; /* TIME_NEVER if stalls do not matter */
    GHashTable *rhythms;    /* by thread */
    GHashTable *intervals;
    char *cause;
};

bool trigger_parse(const char *text, struct trigger *trigger, GError **error)
{
    const char *first = strchr(text, ':'), *last = strrchr(text, ':');
    bool is_stall = g_str_has_prefix(text, "stall:") && first == last;
    if (!is_stall && !(g_str_has_prefix(text, "marker:") && last > first + 1))
        return fail(error, "'%s' is neither stall:TIME nor marker:NAME:TIME (try stall:200ms)",
                    text);
    if (!parse_time(last + 1, SECOND, &trigger->longest, error))
        return false;
    if (is_stall && !trigger->longest)
        return fail(error, "a stall needs a time above 0");
    trigger->marker = is_stall ? NULL : g_strndup(first + 1, last - first - 1);
    return true;
}

static guint interval_hash(const void *interval)
{
    return g_int64_hash(interval) ^ ((const struct open_interval *)interval)->process << 16;
}

static gboolean interval_equal(const void *left, const void *right)
{
    const struct open_interval *a = left, *b = right;
    return a->id == b->id && a->process == b->process;
}

struct triggers *triggers_create(const struct trigger *list, size_t count)
{
    struct triggers triggers = {list, list + count, TIME_NEVER,
                                g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                g_hash_table_new_full(interval_hash, interval_equal, g_free, NULL)};
    for (size_t i = 0; i < count; i++) {
        if (!list[i].marker)
            triggers.longest_stall = MIN(triggers.longest_stall, list[i].longest);
    }
    return g_memdup2(&triggers, sizeof triggers);
}

void triggers_destroy(struct triggers *triggers)
{
    g_hash_table_unref(triggers->rhythms);
    g_hash_table_unref(triggers->intervals);
    g_free(triggers->cause);
    g_free(triggers);
}

char *triggers_take_cause(struct triggers *triggers)
{
    return g_steal_pointer(&triggers->cause);
}

static void fire(struct triggers *triggers, const char *subject, const char *verb, uint64_t limit)
{
    g_autofree char *time = text_from_milliseconds((double)limit / MILLISECOND);
    if (!triggers->cause)
        triggers->cause = g_strdup_printf("%s %s for more than %s", subject, verb, time);
}

static void check_stall(struct triggers *triggers, struct rhythm *rhythm, uint64_t now)
{
    if (excess(now, rhythm->since) <= triggers->longest_stall)
        return;
    g_autofree char *name =
        g_strdup_printf("%s (%d)", rhythm->thread->name ?: "a thread", rhythm->thread->tid);
    fire(triggers, name, rhythm->is_busy ? "was busy" : "waited", triggers->longest_stall);
    rhythm->since = TIME_NEVER;
}

/* Counts the wait too. A new place takes that of the rarest. */
static bool is_unusual(struct rhythm *rhythm, const struct wait *wait)
{
    unsigned stack = wait->stack ? stack_hash(wait->stack) : 0;
    struct place *place = rhythm->places;
    unsigned most = 0;
    for (struct place *each = rhythm->places; each < rhythm->places + KNOWN_PLACES; each++) {
        most = MAX(most, each->waits);
        if (each->stack == stack || (place->stack != stack && each->waits < place->waits))
            place = each;
    }
    *place = (struct place){stack, place->stack == stack ? place->waits + 1 : 1};
    return wait->seen.kind == WAIT_LOCK || wait->seen.kind == WAIT_DISK ||
           place->waits * RARITY <= most;
}

static void follow_thread(struct triggers *triggers, const struct event *event)
{
    struct rhythm *rhythm = g_hash_table_lookup(triggers->rhythms, event->thread);
    if (!rhythm) {
        rhythm = g_new(struct rhythm, 1);
        *rhythm = (struct rhythm){event->thread, .since = TIME_NEVER};
        g_hash_table_insert(triggers->rhythms, (void *)event->thread, rhythm);
    }
    const struct stretch *stretch = event->stretch;
    bool is_busy = stretch->activity == ACTIVITY_RUNNING || stretch->activity == ACTIVITY_STARVED ||
                   stretch->activity == ACTIVITY_THROTTLED;
    if (is_busy && !rhythm->is_busy) {
        rhythm->since = rhythm->has_slept ? stretch->start : TIME_NEVER;
    } else if (!is_busy && (rhythm->is_busy || stretch->start != rhythm->wait_start)) {
        bool is_watched = stretch->activity == ACTIVITY_BLOCKED && stretch->wait &&
                          is_unusual(rhythm, stretch->wait);
        rhythm->since = is_watched ? stretch->start : TIME_NEVER;
        rhythm->has_slept |= stretch->activity == ACTIVITY_BLOCKED;
        rhythm->wait_start = stretch->start;
    }
    rhythm->is_busy = is_busy;
    rhythm->is_waiting = event->type == EVENT_ONGOING;
    if (!rhythm->is_waiting)
        check_stall(triggers, rhythm, stretch->start + stretch->duration);
}

static bool check_marker(struct triggers *triggers, const struct trigger *trigger, uint64_t length)
{
    if (length > trigger->longest)
        fire(triggers, trigger->marker, "went on", trigger->longest);
    return length > trigger->longest;
}

static void follow_marker(struct triggers *triggers, const struct event *event)
{
    const struct marker *marker = event->marker;
    struct open_interval interval = {marker->pair_id, event->process->serial, marker->start};
    const struct open_interval *begun =
        marker->phase == MARKER_END ? g_hash_table_lookup(triggers->intervals, &interval) : NULL;
    if (begun) {
        check_marker(triggers, begun->trigger, excess(marker->end, begun->start));
        g_hash_table_remove(triggers->intervals, &interval);
    }
    for (const struct trigger *each = triggers->list; each < triggers->end; each++) {
        if (each->marker && g_strcmp0(each->marker, marker->name) == 0 &&
            (!interval.trigger || each->longest < interval.trigger->longest))
            interval.trigger = each;
    }
    if (interval.trigger && marker->phase == MARKER_INTERVAL)
        check_marker(triggers, interval.trigger, marker->end - marker->start);
    else if (interval.trigger && marker->phase == MARKER_BEGIN &&
             g_hash_table_size(triggers->intervals) < MOST_OPEN_INTERVALS)
        g_hash_table_add(triggers->intervals, g_memdup2(&interval, sizeof interval));
}

/* What has not ended may be too long already. */
static void check_all(struct triggers *triggers, uint64_t now)
{
    FOR_EACH_HELD(struct rhythm, rhythm, triggers->rhythms) {
        if (rhythm->is_waiting)
            check_stall(triggers, rhythm, excess(now, UNSETTLED_TIME));
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, triggers->intervals);
    for (struct open_interval *interval; g_hash_table_iter_next(&each, (void **)&interval, NULL);) {
        if (check_marker(triggers, interval->trigger, excess(now, interval->start)))
            g_hash_table_iter_remove(&each);
    }
}

static gboolean is_of_process(void *interval, G_GNUC_UNUSED void *value, void *process)
{
    return ((struct open_interval *)interval)->process == ((struct process_info *)process)->serial;
}

void triggers_accept(struct triggers *triggers, const struct event *event)
{
    bool is_time = event->type == EVENT_STRETCH || event->type == EVENT_ONGOING;
    if (is_time && triggers->longest_stall != TIME_NEVER)
        follow_thread(triggers, event);
    else if (event->type == EVENT_MARKER && event->process)
        follow_marker(triggers, event);
    else if (event->type == EVENT_THREAD && event->change.kind == TASK_ENDED)
        g_hash_table_remove(triggers->rhythms, event->thread);
    else if (event->type == EVENT_PROCESS && event->change.kind == TASK_ENDED)
        g_hash_table_foreach_remove(triggers->intervals, is_of_process, (void *)event->process);
    else if (event->type == EVENT_SETTLE)
        check_all(triggers, event->time);
}
