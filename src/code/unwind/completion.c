#include "code/unwind/completion.h"

#include "code/unwind/labels.h"
#include "common/base/clock.h"
#include "common/proc/system_call.h"

#define LINK_LIMIT 65536
#define FIRST_READ (64 << 10)
#define LONGEST_READ (4 << 20)
/* How often callers that are known are read again, to notice that there are others. */
#define RECHECK_PERIOD (2 * MILLISECOND)
/* Reading takes at most this part of the recorder's time, once the allowance is used up. */
#define READING_SHARE 10
#define READING_ALLOWANCE (100 * MILLISECOND)
#define MIX UINT64_C(0x9e3779b97f4a7c15)

/*
 * A frame, known by its thread, its function and the address at which it ends, and its caller. A
 * general helper may have many callers at one depth, and then what it calls tells them apart.
 */
struct link {
    uint32_t owner, module;
    uint64_t function, cfa;
    uint64_t callee; /* 0 for any */
    bool is_root;
    bool is_doubtful; /* it has had other callers too, or this one has more to show than its code */
    bool was_seen;    /* since completion_shed() */
    struct native_frame caller;
    uint64_t read_at;
    struct link *older; /* of the same owner */
};

struct completion {
    GHashTable *links;
    GHashTable *newest_links; /* by owner */
    uint64_t reading_paid_at;
    uint8_t *bytes;
    struct trail later;
};

static struct link link_from(uint32_t owner, const struct native_frame *frame)
{
    return (struct link){owner, frame->location.module, frame->function.start ?: frame->pc,
                         frame->cfa ?: frame->sp};
}

static guint hash_link(const void *key)
{
    const struct link *link = key;
    return ((link->cfa * MIX + link->function + link->callee * 3 + link->owner) * MIX) >> 32;
}

static gboolean equal_links(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct link, is_root)) == 0;
}

struct completion *completion_create(void)
{
    struct completion *completion = g_new0(struct completion, 1);
    completion->links = g_hash_table_new_full(hash_link, equal_links, g_free, NULL);
    completion->newest_links = g_hash_table_new(NULL, NULL);
    completion->bytes = g_malloc(LONGEST_READ);
    return completion;
}

void completion_destroy(struct completion *completion)
{
    g_hash_table_unref(completion->links);
    g_hash_table_unref(completion->newest_links);
    g_free(completion->bytes);
    g_free(completion);
}

void completion_forget(struct completion *completion, uint32_t serial)
{
    struct link *link = g_hash_table_lookup(completion->newest_links, GUINT_TO_POINTER(serial));
    g_hash_table_remove(completion->newest_links, GUINT_TO_POINTER(serial));
    for (struct link *older; link; link = older) {
        older = link->older;
        g_hash_table_remove(completion->links, link);
    }
}

void completion_shed(struct completion *completion)
{
    GHashTableIter owners;
    void *value;
    g_hash_table_iter_init(&owners, completion->newest_links);
    while (g_hash_table_iter_next(&owners, NULL, &value)) {
        struct link *newest = value;
        for (struct link **place = &newest, *link; (link = *place);) {
            if (link->was_seen || link->is_doubtful) {
                link->was_seen = false;
                place = &link->older;
            } else {
                *place = link->older;
                g_hash_table_remove(completion->links, link);
            }
        }
        g_hash_table_iter_replace(&owners, newest);
    }
}

static struct link link_by_callee(uint32_t owner, const struct native_frame *frame)
{
    struct link link = link_from(owner, frame);
    link.callee = link_from(owner, frame - 1).function;
    return link;
}

static struct link *find(const struct completion *completion, struct link key)
{
    return g_hash_table_lookup(completion->links, &key);
}

/* `caller` is NULL for the root. */
static void note_caller(struct completion *completion, struct link key,
                        const struct native_frame *caller, bool is_plain)
{
    struct link *link = find(completion, key);
    if (!link) {
        link = g_memdup2(&key, sizeof key);
        link->is_root = !caller;
        link->caller = caller ? *caller : link->caller;
        link->older = g_hash_table_lookup(completion->newest_links, GUINT_TO_POINTER(key.owner));
        g_hash_table_insert(completion->newest_links, GUINT_TO_POINTER(key.owner), link);
        g_hash_table_add(completion->links, link);
    }
    link->was_seen = true;
    link->is_doubtful |= !is_plain || link->is_root != !caller;
    if (!caller || link->caller.pc == caller->pc)
        return;
    /* Of two calls in one function, only the function is certain. Its start stands for it. */
    uint64_t start = caller->function.start;
    link->is_doubtful |= !start || link->caller.function.start != start;
    if (!link->is_doubtful)
        link->caller.location.address = start - caller->bias - caller->binary->first_address;
}

/* Notes the callers of the trail's frames from `first` on. */
static void learn(struct completion *completion, uint32_t owner, const struct snapshot *snapshot,
                  const struct trail *trail, size_t first)
{
    for (size_t i = first; i + (trail->end != STEP_AT_ROOT) < trail->count; i++) {
        const struct native_frame *frame = &trail->frames[i];
        const struct native_frame *caller = i + 1 < trail->count ? frame + 1 : NULL;
        bool is_plain = !caller || (caller->binary && !label_is_in(snapshot, caller));
        note_caller(completion, link_from(owner, frame), caller, is_plain);
        if (i > 0)
            note_caller(completion, link_by_callee(owner, frame), caller, is_plain);
    }
}

/* A frame that has returned may lie under the return address of some other call. */
static bool could_be_called_by(const struct walk *walk, const struct native_frame *frame,
                               const struct native_frame *caller)
{
    struct call_site site = call_site_before(walk, caller->pc);
    return site.kind == CALL_INDIRECT ||
           (site.kind == CALL_DIRECT &&
            (site.target == frame->function.start || !is_listed_function(walk, site.target)));
}

/* Walks the thread's stack as it is now, from the frame before the trail's last. */
static void learn_from_memory(struct completion *completion, struct stack_owner owner,
                              const struct walk *walk, const struct trail *trail)
{
    struct trail *later = &completion->later;
    struct snapshot snapshot = *walk->snapshot;
    struct walk again = *walk;
    again.snapshot = &snapshot;
    snapshot.bytes = completion->bytes;
    snapshot.size = 0;
    snapshot.bytes_address = sp_of(walk, &trail->last_left);
    struct link last = link_from(owner.serial, &trail->frames[trail->count - 1]);
    for (size_t size = FIRST_READ; size <= LONGEST_READ; size *= 2) {
        snapshot.size += task_read_memory(owner.tid, snapshot.bytes_address + snapshot.size,
                                          completion->bytes + snapshot.size, size - snapshot.size);
        later->count = 0;
        trail_follow(later, &again, trail->last_left, DEPTH_LIMIT);
        struct link found = link_from(owner.serial, &later->frames[1]);
        if (later->count < 2 || !equal_links(&found, &last))
            return;
        if (later->end != STEP_PAST_COPY || snapshot.size < size)
            break;
    }
    if (later->end == STEP_AT_ROOT &&
        (later->count == 2 || could_be_called_by(walk, &later->frames[1], &later->frames[2])))
        learn(completion, owner.serial, &snapshot, later, 1);
}

static void read_memory(struct completion *completion, struct stack_owner owner,
                        const struct walk *walk, const struct trail *trail, uint64_t now)
{
    if (!owner.tid || trail->count < 2 || completion->reading_paid_at > now + READING_ALLOWANCE)
        return;
    learn_from_memory(completion, owner, walk, trail);
    completion->reading_paid_at =
        MAX(completion->reading_paid_at, now) + (clock_now() - now) * READING_SHARE;
}

/* A library may have been unloaded since, so each frame's code is looked up again. */
static bool extend(struct completion *completion, uint32_t owner, const struct walk *walk,
                   struct trail *trail)
{
    for (size_t count = trail->count; count < DEPTH_LIMIT; count++) {
        struct link *link = find(completion, link_from(owner, &trail->frames[count - 1]));
        if (link && link->is_doubtful && count > 1)
            link = find(completion, link_by_callee(owner, &trail->frames[count - 1]));
        if (!link || link->is_doubtful)
            return false;
        link->was_seen = true;
        if (link->is_root) {
            trail->count = count;
            trail->end = STEP_AT_ROOT;
            return true;
        }
        struct code_mapping code;
        if (!address_space_find(walk->space, link->caller.pc - 1, walk->snapshot->time, &code) ||
            !code.binary || code.binary->module != link->caller.location.module)
            return false;
        trail->frames[count] = link->caller;
    }
    return false;
}

void completion_apply(struct completion *completion, struct stack_owner owner,
                      const struct walk *walk, struct trail *trail)
{
    if (!owner.serial || !trail->count)
        return;
    const struct native_frame *last = &trail->frames[trail->count - 1];
    bool is_cut = trail->end == STEP_PAST_COPY;
    if (!is_cut &&
        (trail->end != STEP_AT_ROOT || !completion_remembers(trail->frames, trail->count)))
        return;
    if (g_hash_table_size(completion->links) > LINK_LIMIT) {
        g_hash_table_remove_all(completion->links);
        g_hash_table_remove_all(completion->newest_links);
    }
    learn(completion, owner.serial, walk->snapshot, trail, 0);
    if (!is_cut)
        return;

    uint64_t now = clock_now();
    struct link *link = find(completion, link_from(owner.serial, last));
    if (!link || now >= link->read_at + RECHECK_PERIOD) {
        read_memory(completion, owner, walk, trail, now);
        if (link)
            link->read_at = now;
    }
    extend(completion, owner.serial, walk, trail);
}
