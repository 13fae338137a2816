#include "record/rings/roster.h"

#include <errno.h>
#include <signal.h>

#include "common/events/task.h"
#include "common/wire/touch.h"
#include "record/rings/ids.h"

/* How often to look for members whose end nobody told us of. */
#define SWEEP_INTERVAL SECOND
/* For a child that has been forked to join. */
#define PATIENCE (2 * SECOND)
/* For a process to be found. Time would not do, since the recorder may be held up for all of it. */
#define SETTLINGS_TO_FIND 8

void roster_init(struct roster *roster)
{
    *roster = (struct roster){
        .arenas = g_ptr_array_new_with_free_func((GDestroyNotify)arena_destroy),
        .members = g_ptr_array_new(),
        .unknown = g_ptr_array_new(),
        .latest = g_hash_table_new(NULL, NULL),
        .processes = g_hash_table_new(NULL, NULL),
        .found = g_array_new(false, false, sizeof(struct found_ring)),
        .state = WIRE_ACTIVE,
    };
}

void roster_deinit(struct roster *roster)
{
    g_ptr_array_extend_and_steal(roster->members, roster->unknown);
    g_ptr_array_set_free_func(roster->members, (GDestroyNotify)member_destroy);
    g_ptr_array_unref(roster->members);
    g_ptr_array_unref(roster->arenas);
    g_hash_table_unref(roster->latest);
    g_hash_table_unref(roster->processes);
    g_array_unref(roster->found);
}

void roster_add_arena(struct roster *roster, struct arena *arena)
{
    arena->empty_since = clock_now();
    g_ptr_array_add(roster->arenas, arena);
}

/* The moves are looked for after the state is set, as the runtime's announce_move() expects. */
void roster_set_state(struct roster *roster, enum wire_state state)
{
    roster->state = state;
    for (unsigned i = 0; i < roster->arenas->len; i++) {
        arena_set_state(roster->arenas->pdata[i], state);
        for (struct arena *next; (next = arena_take_move(roster->arenas->pdata[i]));)
            roster_add_arena(roster, next);
    }
}

static struct member *latest_member(const struct roster *roster, int32_t pid)
{
    return g_hash_table_lookup(roster->latest, GINT_TO_POINTER(pid));
}

void roster_accept(struct roster *roster, const struct event *event)
{
    if (event->type == EVENT_FINISH)
        g_hash_table_remove_all(roster->processes);
    roster->settlings += event->type == EVENT_SETTLE;
    if (event->type != EVENT_PROCESS)
        return;
    if (event->change.kind == TASK_STARTED) {
        g_hash_table_insert(roster->processes, (void *)event->process, NULL);
    } else if (event->change.kind == TASK_ENDED) {
        g_hash_table_remove(roster->processes, event->process);
        struct member *member = latest_member(roster, event->pid);
        if (member)
            member->is_ending = true;
    }
}

static void *member_key(const struct member_name *name)
{
    return (void *)(name->join_ticks + scatter(name->pid));
}

static void admit(struct roster *roster, struct member *member, int32_t pid)
{
    member->pid = pid;
    struct member *other = latest_member(roster, pid);
    bool is_latest = !other || other->name.join_ticks < member->name.join_ticks;
    if (other)
        (is_latest ? other : member)->is_gone = true;
    if (is_latest)
        g_hash_table_insert(roster->latest, GINT_TO_POINTER(pid), member);
    g_ptr_array_add(roster->members, member);
    struct member *parent =
        member_shares_ids(member) ? NULL : latest_member(roster, process_parent(pid));
    if (parent && !member_shares_ids(parent))
        member_adopt(parent, member);
}

/* The child of a fork is often gone from its arena before it is found, for a new image's own. */
static void admit_earlier_self(struct roster *roster, const struct member_name *image, int32_t pid)
{
    const struct member *parent = latest_member(roster, process_parent(pid));
    struct member *only = NULL;
    for (unsigned i = 0; i < roster->unknown->len; i++) {
        struct member *member = roster->unknown->pdata[i];
        if (member->name.pid != image->pid || member->name.join_ticks > image->join_ticks ||
            (parent && parent->arena != member->arena))
            continue;
        if (only)
            return;
        only = member;
    }
    if (only && g_ptr_array_remove(roster->unknown, only))
        admit(roster, only, pid);
}

static struct member *member_named(struct roster *roster, struct arena *arena,
                                   const struct member_name *name)
{
    struct member *member = g_hash_table_lookup(arena->members, member_key(name));
    if (member)
        return member;
    member = member_create(arena, name);
    g_hash_table_insert(arena->members, member_key(name), member);
    arena->members_seen++;
    if (arena->founder_pid && member_key(name) == member_key(&arena->founder)) {
        admit_earlier_self(roster, name, arena->founder_pid);
        admit(roster, member, arena->founder_pid);
    } else if (name->is_nested) {
        member->settlings_before = roster->settlings;
        g_ptr_array_add(roster->unknown, member);
    } else {
        admit(roster, member, name->pid);
    }
    return member;
}

static int compare_by_joining(const void *one, const void *other)
{
    uint64_t a = ((const struct found_ring *)one)->member.join_ticks;
    uint64_t b = ((const struct found_ring *)other)->member.join_ticks;
    return (a > b) - (a < b);
}

static void find_rings(struct roster *roster, struct arena *arena)
{
    roster->unsound_rings += arena_find_rings(arena, g_array_set_size(roster->found, 0));
    g_array_sort(roster->found, compare_by_joining);
    for (unsigned i = 0; i < roster->found->len; i++) {
        const struct found_ring *ring = &g_array_index(roster->found, struct found_ring, i);
        member_add_ring(member_named(roster, arena, &ring->member), ring);
    }
}

/* Its first lane is mapped in no other process, since rings are not inherited. */
static int32_t find_process(const struct roster *roster, const struct member *member)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, roster->processes);
    const struct member_ring *lane = member->rings->pdata[0];
    const struct process_info *process;
    for (void *inner_pid; g_hash_table_iter_next(&each, (void **)&process, &inner_pid);) {
        if (!inner_pid)
            g_hash_table_iter_replace(&each,
                                      inner_pid = GINT_TO_POINTER(task_inner_id(process->pid)));
        if (GPOINTER_TO_INT(inner_pid) == member->name.pid &&
            arena_ring_is_mapped_by(member->arena, lane->unit, process->pid))
            return process->pid;
    }
    return 0;
}

static void dismiss(struct roster *roster, struct member *member)
{
    if (latest_member(roster, member->pid) == member)
        g_hash_table_remove(roster->latest, GINT_TO_POINTER(member->pid));
    g_hash_table_remove(member->arena->members, member_key(&member->name));
    if (!g_hash_table_size(member->arena->members))
        member->arena->empty_since = clock_now();
    member_destroy(member);
}

static void find_unknown(struct roster *roster)
{
    for (unsigned i = 0; i < roster->unknown->len;) {
        struct member *member = roster->unknown->pdata[i];
        int32_t pid = find_process(roster, member);
        if (!pid && roster->settlings < member->settlings_before + SETTLINGS_TO_FIND) {
            i++;
            continue;
        }
        g_ptr_array_remove_index(roster->unknown, i);
        if (pid) {
            admit(roster, member, pid);
        } else { /* it has ended, or else would have been found */
            member_free_rings(member);
            dismiss(roster, member);
        }
    }
}

void roster_collect(struct roster *roster)
{
    uint64_t now = roster->collected_at = clock_now();
    bool sweeps = now - roster->sweep_time >= SWEEP_INTERVAL;
    if (sweeps)
        roster->sweep_time = now;
    /* A process that has told of its end may go on writing until it has been reaped. */
    for (unsigned i = 0; i < roster->members->len; i++) {
        struct member *member = roster->members->pdata[i];
        if ((sweeps || member->is_ending) && !member->is_gone)
            member->is_gone = kill(member->pid, 0) < 0 && errno == ESRCH;
    }
    roster_set_state(roster, roster->state);
    find_unknown(roster);
    /* The second pass finds those that joined during the first. */
    for (unsigned pass = 0, collected = 0; pass < 2; pass++) {
        for (unsigned i = 0; i < roster->arenas->len; i++)
            find_rings(roster, roster->arenas->pdata[i]);
        for (unsigned i = 0; i < roster->members->len; i++) {
            struct member *member = roster->members->pdata[i];
            if (i >= collected || member->is_gone)
                member_collect(member);
        }
        collected = roster->members->len;
    }
}

void roster_release(struct roster *roster)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < roster->members->len; i++) {
        struct member *member = roster->members->pdata[i];
        if (member->is_gone && member_is_drained(member)) {
            member_free_rings(member);
            dismiss(roster, member);
        } else {
            roster->members->pdata[kept++] = member;
        }
    }
    g_ptr_array_set_size(roster->members, (int)kept);
    for (unsigned i = roster->arenas->len; i-- > 0;) {
        const struct arena *arena = roster->arenas->pdata[i];
        const struct arena_header *header = arena_header(arena);
        bool expects_none =
            arena->members_seen >= header->members && arena->moves_taken == header->move_count;
        if (arena != roster->common && !g_hash_table_size(arena->members) &&
            (expects_none || roster->collected_at > arena->empty_since + PATIENCE))
            g_ptr_array_remove_index(roster->arenas, i);
    }
}
