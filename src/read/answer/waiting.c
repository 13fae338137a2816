#include "read/answer/waiting.h"

#include <math.h>
#include <string.h>

#include "read/answer/hotspots.h"
#include "read/path/samples.h"
#include "read/path/walk.h"
#include "read/profile/ranges.h"
#include "read/profile/row_index.h"

/* An idle thread is awake, and on the critical path, for less than this share of its time. */
#define IDLE_SHARE 0.01
/* How far above a wait a function's name may tell that it takes a lock. */
#define LOCK_DEPTH 12

static bool names_a_lock(const char *name)
{
    for (const char *at = name; (at = strcasestr(at, "lock")); at++) {
        if (at == name || *at == 'L' || !strchr("bBcC", at[-1]))
            return true;
    }
    return false;
}

/* The role that a blocked stack has in an idle thread. */
static enum wait_role classify(const struct profile *profile, uint32_t stack)
{
    struct wait_site site = hotspots_wait_site(profile, stack);
    const char *call =
        site.call == PROFILE_NONE ? "" : profile_function_at(profile, site.call)->name;
    if (name_has_any(call, "waitpid wait4 wait3 waitid pthread_join thread::join") ||
        g_str_equal(call + strspn(call, "_"), "wait"))
        return ROLE_PARENT;
    if (name_has_any(call, "write send sync"))
        return ROLE_HELD_UP;
    for (int depth = 0; stack != PROFILE_NONE && depth < LOCK_DEPTH;) {
        const char *name = profile_leaf_function(profile, stack)->name;
        bool is_kernel = profile_leaf_frame(profile, stack)->category == CATEGORY_KERNEL;
        /* A template's arguments may name a lock that the function does not take. */
        g_autofree char *plain = g_strndup(name, strcspn(name, "<("));
        if (!is_kernel && names_a_lock(plain))
            return ROLE_HELD_UP;
        depth += !is_kernel;
        stack = profile_stack_at(profile, stack)->parent;
    }
    return ROLE_IDLE;
}

static bool is_end_of_child(const struct profile *profile, const struct profile_thread *thread,
                            const struct profile_wake *wake)
{
    if (wake->kind != WAKE_SIGNAL || wake->waker == PROFILE_NONE)
        return wake->kind == WAKE_EXIT || wake->kind == WAKE_JOIN;
    const struct profile_process *sender =
        profile_process_at(profile, profile_thread_at(profile, wake->waker)->process);
    return sender->parent_pid == profile_process_at(profile, thread->process)->pid &&
           sender->end <= wake->end;
}

enum wait_role waiting_role(const struct waiting *waiting, const struct profile_thread *thread,
                            const struct profile_sample *sample)
{
    const struct profile *profile = waiting->profile;
    if (profile_apparent_state(profile, sample->stack) != STATE_BLOCKED)
        return ROLE_HELD_UP;
    uint8_t *known = &waiting->stack_roles[sample->stack];
    if (!*known)
        *known = classify(profile, sample->stack) + 1;
    const struct profile_wake *wake = path_sample_wake(thread, sample);
    if (wake && is_end_of_child(profile, thread, wake))
        return ROLE_PARENT;
    bool is_obstacle = wake && (wake->kind == WAKE_MUTEX || wake->kind == WAKE_FILE_LOCK ||
                                wake->kind == WAKE_DISK);
    bool is_idle = !is_obstacle && waiting->is_idle[thread - profile_thread_at(profile, 0)];
    return *known - 1 == ROLE_IDLE && !is_idle ? ROLE_HELD_UP : *known - 1;
}

static bool is_idle(const struct profile *profile, const struct profile_thread *thread)
{
    double total = 0, running = 0;
    FOR_EACH(const struct profile_sample, sample, thread_timed_samples(thread)) {
        total += sample->weight;
        running +=
            sample->weight * (profile_apparent_state(profile, sample->stack) == STATE_RUNNING);
    }
    /* Under a filter by state, the samples do not tell what else the thread did. */
    bool is_whole =
        !profile->meta.has_states ||
        total >= (1 - IDLE_SHARE) * profile_lifetime(profile, thread->start, thread->end);
    return is_whole && fmax(running, ranges_length(thread->legs)) < IDLE_SHARE * total;
}

static uint64_t hash_object(const void *row)
{
    const struct waited_object *object = row;
    return hash_combine((uintptr_t)object->name, object->waker);
}

static gboolean equal_objects(const void *left, const void *right)
{
    const struct waited_object *a = left, *b = right;
    return a->name == b->name && a->kind == b->kind && a->waker == b->waker;
}

static bool tells_more(const struct profile_wake *wake, const struct profile_wake *other)
{
    if ((wake->waker == PROFILE_NONE) != (other->waker == PROFILE_NONE))
        return other->waker == PROFILE_NONE;
    return wake->end - wake->start > other->end - other->start;
}

/* A blocked sample may hold several waits, and a wait several samples. */
static void add_to_objects(struct row_index *objects, const struct profile_thread *thread,
                           const struct profile_sample *sample, enum wait_role role)
{
    const struct profile_wake *wake = thread_wake_before(thread, sample->time + sample->weight);
    const struct profile_wake *first = wake ? (void *)thread->wakes->data : NULL;
    for (; wake && wake->end > sample->time; wake = wake == first ? NULL : wake - 1) {
        if (!wake_has_blocked(wake) || (!wake->object && wake->waker == PROFILE_NONE))
            continue;
        uint32_t row = row_index_add(
            objects, &(struct waited_object){wake->kind, wake->object,
                                             wake->object ? PROFILE_NONE : wake->waker});
        struct waited_object *object = &g_array_index(objects->rows, struct waited_object, row);
        double time =
            fmin(wake->end, sample->time + sample->weight) - fmax(wake->start, sample->time);
        object->time += time;
        if (role != ROLE_HELD_UP)
            continue;
        object->held_up += time;
        if (!object->longest || tells_more(wake, object->longest)) {
            object->longest = wake;
            object->waiter = thread;
        }
    }
}

static void add_thread(struct waiting *waiting, struct row_index *objects,
                       const struct profile_thread *thread)
{
    double idle_before = waiting->totals[ROLE_IDLE];
    FOR_EACH(const struct profile_sample, sample, thread_timed_samples(thread)) {
        enum thread_state state = profile_apparent_state(waiting->profile, sample->stack);
        if (state == STATE_RUNNING)
            continue;
        enum wait_role role = waiting_role(waiting, thread, sample);
        waiting->weights[role][sample->stack] += sample->weight;
        waiting->totals[role] += sample->weight;
        if (state == STATE_BLOCKED)
            add_to_objects(objects, thread, sample, role);
    }
    waiting->idle_threads += waiting->totals[ROLE_IDLE] > idle_before;
}

struct waiting waiting_create(const struct profile *profile)
{
    struct waiting waiting = {profile, .objects = array_of(struct waited_object),
                              .stack_roles = g_new0(uint8_t, profile->stacks->len + 1),
                              .is_idle = g_new0(bool, profile->threads->len + 1)};
    for (int role = 0; role < ROLE_COUNT; role++)
        waiting.weights[role] = g_new0(double, profile->stacks->len + 1);
    struct row_index objects = {waiting.objects, hash_object, equal_objects};
    uint32_t root = path_root_thread(profile);
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        waiting.is_idle[i] = i != root && is_idle(profile, profile_thread_at(profile, i));
        add_thread(&waiting, &objects, profile_thread_at(profile, i));
    }
    row_index_clear(&objects);
    hotspots_sort(waiting.objects, offsetof(struct waited_object, time));
    return waiting;
}

void waiting_clear(struct waiting *waiting)
{
    for (int role = 0; role < ROLE_COUNT; role++)
        g_free(waiting->weights[role]);
    g_array_unref(waiting->objects);
    g_free(waiting->stack_roles);
    g_free(waiting->is_idle);
}
