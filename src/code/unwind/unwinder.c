#include "code/unwind/unwinder.h"

#include <signal.h>

#include "code/unwind/guide.h"
#include "code/unwind/hook_frames.h"
#include "code/unwind/labels.h"
#include "code/unwind/plain_walk.h"
#include "code/unwind/without_table.h"
#include "common/base/clock.h"
#include "common/base/loops.h"

/* In a kernel call chain, values from here up mark a change of context. */
#define FIRST_CONTEXT_MARK ((uint64_t)-4095)
/* An early stack's frames lie on the worker's own stack. */
#define EARLY_DEPTH_LIMIT 512

struct unwinder {
    struct binary_store *binaries;
    struct rule_cache *rules;
    GHashTable *spaces;            /* by pid */
    struct address_space *nothing; /* stands for a process of which no mapping is known */
    struct unwind_guide guide;     /* its context is NULL if there is none */
    struct added_frames added;
    struct completion *completion;
    struct trail trail;
};

struct unwinder *unwinder_create(struct binary_store *binaries)
{
    struct unwinder *unwinder = g_new(struct unwinder, 1);
    unwinder->binaries = binaries;
    unwinder->rules = rule_cache_create();
    unwinder->spaces = g_hash_table_new(NULL, NULL);
    unwinder->nothing = address_space_create(binaries, 0);
    unwinder->guide = (struct unwind_guide){0};
    unwinder->completion = completion_create();
    added_frames_init(&unwinder->added);
    return unwinder;
}

void unwinder_set_guide(struct unwinder *unwinder, const struct unwind_guide *guide)
{
    unwinder->guide = *guide;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    FOR_EACH_HELD(struct address_space, space, unwinder->spaces)
        address_space_destroy(space, UINT64_MAX);
    g_hash_table_unref(unwinder->spaces);
    address_space_destroy(unwinder->nothing, 0);
    rule_cache_destroy(unwinder->rules);
    completion_destroy(unwinder->completion);
    added_frames_deinit(&unwinder->added);
    g_free(unwinder);
}

void unwinder_shed(struct unwinder *unwinder)
{
    rule_cache_clear(unwinder->rules);
    binary_store_shed(unwinder->binaries);
    completion_shed(unwinder->completion);
}

static struct address_space *space_of(const struct unwinder *unwinder, int32_t pid)
{
    return g_hash_table_lookup(unwinder->spaces, GINT_TO_POINTER(pid));
}

bool unwinder_knows_process(const struct unwinder *unwinder, int32_t pid)
{
    return space_of(unwinder, pid);
}

void unwinder_map(struct unwinder *unwinder, int32_t pid, uint64_t time,
                  const struct event_mapping *mapping)
{
    struct address_space *space = space_of(unwinder, pid);
    if (!space) {
        space = address_space_create(unwinder->binaries, pid);
        g_hash_table_insert(unwinder->spaces, GINT_TO_POINTER(pid), space);
    }
    address_space_map(space, time, mapping);

    const struct unwind_guide *guide = &unwinder->guide;
    struct code_mapping code;
    if (guide->context && address_space_find(space, mapping->start, UINT64_MAX, &code) &&
        code.binary)
        guide->mapped(guide->context, pid, &code);
}

void unwinder_unmap(struct unwinder *unwinder, int32_t pid, uint64_t time, uint64_t start,
                    uint64_t end)
{
    struct address_space *space = space_of(unwinder, pid);
    if (space)
        address_space_unmap(space, time, (struct address_range){start, end});
}

void unwinder_fork(struct unwinder *unwinder, int32_t parent_pid, int32_t child_pid)
{
    /* A child that has mappings has been heard of before, and those are the later news. */
    const struct address_space *parent = space_of(unwinder, parent_pid);
    if (!parent || space_of(unwinder, child_pid))
        return;
    g_hash_table_insert(unwinder->spaces, GINT_TO_POINTER(child_pid),
                        address_space_fork(parent, child_pid));
    if (unwinder->guide.context)
        unwinder->guide.forked(unwinder->guide.context, parent_pid, child_pid);
}

void unwinder_forget(struct unwinder *unwinder, int32_t pid, uint64_t time)
{
    if (unwinder->guide.context)
        unwinder->guide.forgotten(unwinder->guide.context, pid);
    void *space;
    if (g_hash_table_steal_extended(unwinder->spaces, GINT_TO_POINTER(pid), NULL, &space))
        address_space_destroy(space, time);
}

void unwinder_forget_thread(struct unwinder *unwinder, uint32_t serial)
{
    completion_forget(unwinder->completion, serial);
}

static struct frame_state first_state(const struct walk *walk)
{
    const struct snapshot *snapshot = walk->snapshot;
    struct frame_state state = {
        .pc = snapshot->pc,
        .known = snapshot->known_registers,
        .pc_is_return_address = snapshot->pc_follows_call,
        .was_interrupted = true,
    };
    memcpy(state.registers, snapshot->registers, sizeof state.registers);
    state_set(&state, walk->cpu->stack_pointer, snapshot->sp);
    return state;
}

static void walk_frames(struct unwinder *unwinder, struct stack_owner owner,
                        const struct walk *walk)
{
    struct trail *trail = &unwinder->trail;
    size_t limit = walk->snapshot->architecture == ARCHITECTURE_OTHER ? 1 : DEPTH_LIMIT;
    trail->count = plain_walk(walk, trail->frames, DEPTH_LIMIT);
    trail->end = STEP_AT_ROOT;
    if (!trail->count)
        trail_follow(trail, walk, first_state(walk), walk->snapshot->pc ? limit : 0);
    completion_apply(unwinder->completion, owner, walk, trail);
    /* A caller in no known code is as likely to be a stray word of the stack. */
    if (trail->count > 1 && trail->frames[trail->count - 1].location.module == MODULE_NONE)
        trail->count--;
    uint64_t time = MIN(walk->snapshot->time, clock_now());
    for (struct native_frame *frame = trail->frames; frame < trail->frames + trail->count;
         frame++) {
        if (!frame->binary && frame->location.module != MODULE_NONE)
            frame->jit_name = address_space_date_jit(walk->space, time, &frame->location);
    }
}

/* A walk that leaves a signal stack ends one frame after the trampoline's. */
static bool ends_in_sampler(const struct walk *walk, const struct native_frame *frames,
                            size_t count)
{
    if (count < 2)
        return false;
    uint64_t info = frames[count - 2].sp + walk->cpu->signal_info, number, code;
    return snapshot_read(walk->snapshot, info + offsetof(siginfo_t, si_signo), &number) &&
           snapshot_read(walk->snapshot, info + offsetof(siginfo_t, si_code), &code) &&
           (int32_t)code == SI_TIMER && ((int32_t)number == SIGURG || (int32_t)number == SIGWINCH);
}

static void append_kernel_frames(struct stack *stack, struct binary_store *binaries,
                                 const struct snapshot *snapshot)
{
    uint32_t start = stack->depth;
    for (size_t i = snapshot->kernel_frame_count; i-- > 0;) {
        uint64_t address = snapshot->kernel_frames[i];
        if (address && address < FIRST_CONTEXT_MARK)
            stack->frames[stack->depth++] =
                (struct frame){address - 1, binary_store_for_kernel(binaries)->module};
    }
    if (stack->depth > start)
        stack->frames[stack->depth - 1].address++; /* the leaf's is no return address */
}

/* The one place where the native `frames`, leaf first, become a stack. Kernel frames may follow. */
static struct stack *build_stack(struct added_frames *added, const struct unwind_guide *guide,
                                 int32_t pid, const struct walk *walk, struct native_frame *frames,
                                 size_t count)
{
    const struct snapshot *snapshot = walk->snapshot;
    bool in_waiting_hook = hook_frames_remove(walk->space, snapshot, frames, &count);
    size_t hidden = snapshot->starts_in_library && count > 1;
    added_frames_begin(added, snapshot, frames + hidden, count - hidden);
    labels_add(added);
    if (guide)
        guide->add_frames(guide->context, pid, added);
    struct stack *stack = added_frames_merge(added, snapshot->kernel_frame_count);
    stack->in_waiting_hook = in_waiting_hook;
    stack->in_kernel = snapshot->in_kernel;
    return stack;
}

static struct walk plan_walk(const struct unwinder *unwinder, int32_t pid,
                             const struct snapshot *snapshot)
{
    return (struct walk){
        .snapshot = snapshot,
        .cpu = snapshot->architecture == ARCHITECTURE_AARCH64 ? &cpu_aarch64 : &cpu_x86_64,
        .space = space_of(unwinder, pid) ?: unwinder->nothing,
        .rules = unwinder->rules,
        .without_table = step_without_table,
    };
}

/* NULL if it has nothing to add to this process. */
static const struct unwind_guide *guide_of(const struct unwinder *unwinder, int32_t pid)
{
    const struct unwind_guide *guide = &unwinder->guide;
    return guide->context && guide->knows(guide->context, pid) ? guide : NULL;
}

struct early_stack *unwinder_unwind_early(const struct unwinder *unwinder, int32_t pid,
                                          const struct snapshot *snapshot)
{
    struct walk walk = plan_walk(unwinder, pid, snapshot);
    struct native_frame frames[EARLY_DEPTH_LIMIT];
    size_t count = guide_of(unwinder, pid) ? 0 : plain_walk(&walk, frames, EARLY_DEPTH_LIMIT);
    if (!count)
        return NULL;
    size_t kept = completion_remembers(frames, count) ? count : 0;
    struct early_stack *early = g_malloc(sizeof *early + kept * sizeof *frames);
    *early = (struct early_stack){NULL, address_space_version(walk.space), kept};
    memcpy(early->frames, frames, kept * sizeof *frames);

    struct added_frames added;
    added_frames_init(&added);
    early->stack = build_stack(&added, NULL, pid, &walk, frames, count);
    added_frames_deinit(&added);
    return early;
}

static struct stack *take_early(struct unwinder *unwinder, struct stack_owner owner,
                                const struct walk *walk)
{
    struct early_stack *early = walk->snapshot->early;
    if (!early || early->code_version != address_space_version(walk->space))
        return NULL;
    struct trail *trail = &unwinder->trail;
    memcpy(trail->frames, early->frames, early->frame_count * sizeof *trail->frames);
    trail->count = early->frame_count;
    trail->end = STEP_AT_ROOT;
    completion_apply(unwinder->completion, owner, walk, trail);
    return g_steal_pointer(&early->stack);
}

static struct stack *unwind_now(struct unwinder *unwinder, int32_t pid, struct stack_owner owner,
                                struct walk *walk)
{
    const struct unwind_guide *guide = guide_of(unwinder, pid);
    if (guide)
        guide->prepare(guide->context, pid, walk);
    struct trail *trail = &unwinder->trail;
    walk_frames(unwinder, owner, walk);
    bool in_sampler =
        trail->end != STEP_AT_ROOT && ends_in_sampler(walk, trail->frames, trail->count);
    struct stack *stack =
        build_stack(&unwinder->added, guide, pid, walk, trail->frames, trail->count);
    stack->truncated = trail->end != STEP_AT_ROOT;
    stack->in_sampler = in_sampler;
    return stack;
}

struct stack *unwinder_unwind(struct unwinder *unwinder, int32_t pid, struct stack_owner owner,
                              const struct snapshot *snapshot, bool *left_known_code)
{
    struct walk walk = plan_walk(unwinder, pid, snapshot);
    struct stack *stack =
        take_early(unwinder, owner, &walk) ?: unwind_now(unwinder, pid, owner, &walk);
    *left_known_code = unwinder->trail.end == STEP_IN_UNKNOWN_CODE;
    append_kernel_frames(stack, unwinder->binaries, snapshot);
    return stack;
}

struct frame unwinder_locate(const struct unwinder *unwinder, int32_t pid, uint64_t address)
{
    return address_space_locate(space_of(unwinder, pid) ?: unwinder->nothing, address);
}
