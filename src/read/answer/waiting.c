#include "read/answer/waiting.h"

#include <math.h>

#include "common/base/order.h"
#include "read/path/samples.h"
#include "read/path/walk.h"
#include "read/profile/ranges.h"
#include "read/profile/scripts.h"

/* An idle thread is awake, and on the critical path, for less than this share of its time. */
#define IDLE_SHARE 0.01
/* No library's way from its entry to the system call is longer. */
#define LIBRARY_DEPTH 32

struct stack_purposes {
    bool is_known;
    uint8_t of_call, of_library;
};

/* A script's library knows more than its runtime, and outer native code more than inner. */
static struct stack_purposes read_purposes(const struct attribution *attribution, uint32_t stack)
{
    const struct profile *profile = attribution->profile;
    struct stack_purposes purposes = {true};
    for (int depth = 0; stack != PROFILE_NONE && depth < LIBRARY_DEPTH;
         stack = parent_of(profile, stack)) {
        const struct profile_frame *frame = profile_leaf_frame(profile, stack);
        if (frame->category == CATEGORY_KERNEL)
            continue;
        struct function_traits traits =
            frame_traits(attribution, profile_stack_at(profile, stack)->frame);
        if (traits.is_system_call)
            purposes.of_call = purposes.of_call ?: traits.purpose;
        else if (traits.purpose)
            purposes.of_library = traits.purpose;
        if (frame_is_script(profile, frame) && !traits.is_standard &&
            !is_pseudo_function(profile, frame->function))
            break;
        if (frame_is_script(profile, frame) && traits.purpose)
            break;
        depth++;
    }
    return purposes;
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

static enum wait_purpose recorded_purpose(const struct profile *profile,
                                          const struct profile_thread *thread,
                                          const struct profile_wake *wake)
{
    static const enum wait_purpose purposes[REQUEST_COUNT] = {
        [REQUEST_READ] = PURPOSE_INPUT,    [REQUEST_WRITE] = PURPOSE_OUTPUT,
        [REQUEST_DISK] = PURPOSE_OUTPUT,   [REQUEST_POLL] = PURPOSE_EVENTS,
        [REQUEST_ACCEPT] = PURPOSE_EVENTS, [REQUEST_CONNECT] = PURPOSE_OUTPUT,
        [REQUEST_SLEEP] = PURPOSE_INPUT,   [REQUEST_CHILD] = PURPOSE_END,
        [REQUEST_SPAWN] = PURPOSE_END,     [REQUEST_JOIN] = PURPOSE_END,
        [REQUEST_LOCK] = PURPOSE_LOCK,     [REQUEST_GIL] = PURPOSE_LOCK,
        [REQUEST_FUTEX] = PURPOSE_NOTICE,  [REQUEST_SIGNAL] = PURPOSE_INPUT,
    };
    if (!wake)
        return PURPOSE_UNKNOWN;
    return is_end_of_child(profile, thread, wake) ? PURPOSE_END : purposes[wake->request];
}

static bool is_obstacle(enum wait_purpose purpose)
{
    return purpose == PURPOSE_LOCK || purpose == PURPOSE_OUTPUT;
}

enum wait_purpose waiting_purpose(const struct waiting *waiting,
                                  const struct profile_thread *thread,
                                  const struct profile_sample *sample)
{
    struct stack_purposes *stack = &waiting->purposes[sample->stack];
    if (!stack->is_known)
        *stack = read_purposes(waiting->attribution, sample->stack);
    /* Older files and other tools' have only the C library's function to go by. */
    enum wait_purpose seen =
        recorded_purpose(waiting->attribution->profile, thread, path_sample_wake(thread, sample))
            ?: stack->of_call;
    return is_obstacle(seen) || seen == PURPOSE_END ? seen : stack->of_library ?: seen;
}

static bool is_on_path(const struct profile_thread *thread, double time)
{
    return ranges_meet(thread->legs, (struct profile_range){time - ROUNDING_MS, time});
}

bool waiting_is_backstage(const struct waiting *waiting, const struct profile_thread *thread,
                          const struct profile_sample *sample)
{
    return waiting->is_helper[thread - profile_thread_at(waiting->attribution->profile, 0)] &&
           !is_on_path(thread, sample->time + sample->weight / 2);
}

enum wait_role waiting_role(const struct waiting *waiting, const struct profile_thread *thread,
                            const struct profile_sample *sample)
{
    const struct profile *profile = waiting->attribution->profile;
    if (profile_apparent_state(profile, sample->stack) != STATE_BLOCKED)
        return ROLE_HELD_UP;
    enum wait_purpose purpose = waiting_purpose(waiting, thread, sample);
    if (purpose == PURPOSE_END)
        return ROLE_PARENT;
    if ((purpose == PURPOSE_NOTICE || purpose == PURPOSE_WORK || purpose == PURPOSE_EVENTS) &&
        waiting_is_backstage(waiting, thread, sample))
        return ROLE_IDLE;
    /* A wait of which nothing is known may be a hang. Firefox says itself that it is idle. */
    bool may_idle =
        !is_obstacle(purpose) && (purpose != PURPOSE_UNKNOWN || !profile->meta.has_states);
    return may_idle && waiting->is_idle[thread - profile_thread_at(profile, 0)] ? ROLE_IDLE
                                                                                : ROLE_HELD_UP;
}

static bool is_idle(const struct waiting *waiting, const struct profile_thread *thread)
{
    const struct profile *profile = waiting->attribution->profile;
    double total = 0, running = 0, hindered = 0;
    double life = profile_lifetime(profile, thread->start, thread->end);
    FOR_EACH(const struct profile_sample, sample, thread_timed_samples(thread)) {
        total += sample->weight;
        enum thread_state state = profile_apparent_state(profile, sample->stack);
        running += sample->weight * (state == STATE_RUNNING);
        if (state == STATE_BLOCKED && is_obstacle(waiting_purpose(waiting, thread, sample)))
            hindered += sample->weight;
        if (running > IDLE_SHARE * life)
            return false;
    }
    /* Under a filter by state, the samples do not tell what else the thread did. */
    bool is_whole = !profile->meta.has_states || total >= (1 - IDLE_SHARE) * life;
    return is_whole && hindered < total / 2 &&
           fmax(running, ranges_length(thread->legs)) < IDLE_SHARE * total;
}

/* In a process that runs the user's scripts, the threads that never do are its runtime's. */
static bool *find_helpers(const struct attribution *attribution)
{
    const struct profile *profile = attribution->profile;
    bool *is_helper = g_new0(bool, profile->threads->len + 1);
    if (!profile->meta.has_states || !profile_may_have_scripts(profile))
        return is_helper;
    g_autofree bool *in_script = g_new(bool, profile->stacks->len + 1);
    g_autofree bool *has_scripts = g_new0(bool, profile->processes->len + 1);
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        uint32_t parent = parent_of(profile, stack);
        in_script[stack] = (parent != PROFILE_NONE && in_script[parent]) ||
                           (frame_is_script(profile, profile_leaf_frame(profile, stack)) &&
                            frame_is_users(attribution, profile_stack_at(profile, stack)->frame));
    }
    FOR_EACH_INDEX(i, profile->threads) {
        const struct profile_thread *thread = profile_thread_at(profile, i);
        bool runs_scripts = false;
        FOR_EACH(const struct profile_sample, sample, thread_timed_samples(thread))
            runs_scripts |= sample->stack != PROFILE_NONE && in_script[sample->stack];
        is_helper[i] = !thread->is_main && !runs_scripts;
        has_scripts[thread->process] |= runs_scripts;
    }
    FOR_EACH_INDEX(i, profile->threads)
        is_helper[i] &= has_scripts[profile_thread_at(profile, i)->process];
    return is_helper;
}

/* A waker on the path is what the waiter was waiting for; any other may only have broken in. */
static int rank_of_waker(const struct profile *profile, const struct profile_wake *wake)
{
    return wake->waker == PROFILE_NONE
               ? 0
               : 1 + is_on_path(profile_thread_at(profile, wake->waker), wake->time);
}

static bool tells_more(const struct profile *profile, const struct profile_wake *wake,
                       const struct profile_wake *other)
{
    return (COMPARE(rank_of_waker(profile, wake), rank_of_waker(profile, other))
                ?: COMPARE(wake->end - wake->start, other->end - other->start)) > 0;
}

/* A blocked sample may hold several waits, and a wait several samples. */
static void add_to_objects(struct grouping *objects, const struct profile *profile,
                           const struct profile_thread *thread, const struct profile_sample *sample,
                           enum wait_role role)
{
    const struct profile_wake *wake = thread_wake_before(thread, sample->time + sample->weight);
    const struct profile_wake *first = wake ? (void *)thread->wakes->data : NULL;
    for (; wake && wake->end > sample->time; wake = wake == first ? NULL : wake - 1) {
        if (!wake_has_blocked(wake) || (!wake->object && wake->waker == PROFILE_NONE))
            continue;
        struct waited_object *object =
            grouping_row(objects, (uintptr_t)wake->object,
                         (uint64_t)wake->kind << 32 | (wake->object ? 0 : wake->waker));
        double time =
            fmin(wake->end, sample->time + sample->weight) - fmax(wake->start, sample->time);
        object->kind = wake->kind;
        object->name = wake->object;
        object->time += time;
        if (role != ROLE_HELD_UP)
            continue;
        object->held_up += time;
        if (!object->longest || tells_more(profile, wake, object->longest)) {
            object->longest = wake;
            object->waiter = thread;
        }
    }
}

static void add_thread(struct waiting *waiting, struct grouping *objects,
                       const struct profile_thread *thread)
{
    bool has_idled = false;
    FOR_EACH(const struct profile_sample, sample, thread_timed_samples(thread)) {
        if (profile_apparent_state(waiting->attribution->profile, sample->stack) != STATE_BLOCKED)
            continue;
        enum wait_role role = waiting_role(waiting, thread, sample);
        waiting->weights[role][sample->stack] += sample->weight;
        has_idled |= role == ROLE_IDLE;
        add_to_objects(objects, waiting->attribution->profile, thread, sample, role);
    }
    waiting->idle_threads += has_idled;
}

struct site_time *site_row(struct grouping *sites, struct site site, enum wait_role role)
{
    struct site_time *row = grouping_row(sites, (uint64_t)site.caller << 32 | site.call,
                                         (uint64_t)site.origin << 32 | site.state << 8 | role);
    row->site = site;
    row->role = role;
    return row;
}

/* The outline of a very large file gives each stack's roles, and the exact weights its time. */
static GArray *find_sites(struct waiting *waiting, const double *stack_weights)
{
    const struct profile *profile = waiting->attribution->profile;
    struct grouping sites = grouping_create(sizeof(struct site_time));
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (stack_weights[stack] == 0 || profile_apparent_state(profile, stack) == STATE_RUNNING)
            continue;
        struct site site = stack_site(waiting->attribution, stack);
        double outlined = 0;
        for (int role = 0; role < ROLE_COUNT; role++)
            outlined += waiting->weights[role][stack];
        for (int role = 0; role < ROLE_COUNT; role++) {
            double *weight = &waiting->weights[role][stack];
            double share = outlined > 0 ? *weight / outlined : role == ROLE_HELD_UP;
            if (share == 0)
                continue;
            waiting->totals[role] += *weight = share * stack_weights[stack];
            bool is_setaes = is_setaes_work(profile, site.caller);
            amount_add(&site_row(&sites, site, is_setaes ? ROLE_SETAE : role)->time, profile, stack,
                       *weight);
        }
    }
    return LARGEST_FIRST(grouping_finish(&sites), struct site_time, time);
}

GArray *waiting_by_call(const struct waiting *waiting)
{
    struct grouping calls = grouping_create(sizeof(struct site_time));
    FOR_EACH(const struct site_time, row, waiting->sites) {
        struct site site = {row->site.state, PROFILE_NONE, row->site.caller, row->site.call};
        amount_add_all(&site_row(&calls, site, ROLE_HELD_UP)->time, &row->time);
    }
    return LARGEST_FIRST(grouping_finish(&calls), struct site_time, time);
}

struct waiting waiting_create(const struct attribution *attribution, const double *stack_weights)
{
    const struct profile *profile = attribution->profile;
    struct waiting waiting = {
        attribution, .purposes = g_new0(struct stack_purposes, profile->stacks->len + 1),
        .is_idle = g_new0(bool, profile->threads->len + 1), .is_helper = find_helpers(attribution)};
    for (int role = 0; role < ROLE_COUNT; role++)
        waiting.weights[role] = g_new0(double, profile->stacks->len + 1);
    struct grouping objects = grouping_create(sizeof(struct waited_object));
    uint32_t root = path_root_thread(profile);
    for (uint32_t i = 0; i < profile->threads->len; i++) {
        waiting.is_idle[i] = i != root && is_idle(&waiting, profile_thread_at(profile, i));
        add_thread(&waiting, &objects, profile_thread_at(profile, i));
    }
    waiting.objects = LARGEST_FIRST(grouping_finish(&objects), struct waited_object, held_up);
    waiting.sites = find_sites(&waiting, stack_weights);
    return waiting;
}

void waiting_clear(struct waiting *waiting)
{
    for (int role = 0; role < ROLE_COUNT; role++)
        g_free(waiting->weights[role]);
    g_array_unref(waiting->sites);
    g_array_unref(waiting->objects);
    g_free(waiting->purposes);
    g_free(waiting->is_idle);
    g_free(waiting->is_helper);
}
