#include "code/unwind/recovery.h"

#include "code/unwind/labels.h"

#define FUNCTION_SIZE_LIMIT (256 << 10)
#define PUSHED_ARGUMENTS_LIMIT 64
#define LABEL_ROOM_LIMIT 256
/* Bounds the work on a stack that is full of return addresses. */
#define STEP_BUDGET 20000
/* So many frames that fit, up to the end of the copy, count as reaching the root. */
#define CONVINCING_DEPTH 4

struct search {
    const struct walk *walk;
    const struct frame_state *state;
    struct address_range function;
    int budget;
    struct label_witness witness;
};

/* A value for the frame pointer, and the caller that it leads to. */
struct guess {
    uint64_t frame_pointer, cfa;
    struct frame_state caller;
    struct call_site site;
};

static bool make_guess(const struct search *search, uint64_t frame_pointer, struct guess *guess)
{
    struct native_frame frame;
    guess->frame_pointer = frame_pointer;
    guess->caller = *search->state;
    state_set(&guess->caller, search->walk->cpu->frame_pointer, frame_pointer);
    if (step(search->walk, &guess->caller, &frame) != STEP_DONE)
        return false;
    guess->cfa = frame.cfa;
    guess->site = call_site_before(search->walk, guess->caller.pc);
    return guess->site.is_code;
}

static bool calls_the_function(const struct search *search, const struct guess *guess)
{
    const struct label_witness *witness = &search->witness;
    if (guess->caller.pc == witness->return_address && guess->frame_pointer > witness->address)
        return true;
    return guess->site.kind == CALL_DIRECT && guess->site.target == search->function.start;
}

static bool leads_to_root(struct search *search, const struct guess *guess)
{
    struct frame_state state = guess->caller;
    struct native_frame frame;
    for (int depth = 0; search->budget-- > 0; depth++) {
        enum step_result result = step(search->walk, &state, &frame);
        if (result != STEP_DONE)
            return result == STEP_AT_ROOT ||
                   (result == STEP_PAST_COPY && depth >= CONVINCING_DEPTH);
    }
    return false;
}

static bool passes_through(struct search *search, struct frame_state *state, uint64_t cfa)
{
    return climb_to(search->walk, state, cfa, &search->budget) == search->function.start;
}

/* Whether the call is through a pointer or a PLT stub, and so could be to any function. */
static bool could_call_anything(const struct search *search, const struct guess *guess)
{
    const struct walk *walk = search->walk;
    struct code_mapping mapping;
    if (guess->site.kind != CALL_DIRECT)
        return guess->site.kind == CALL_INDIRECT || !guess->site.is_readable;
    if (!address_space_find(walk->space, guess->site.target, walk->snapshot->time, &mapping))
        return false;
    return !range_contains(mapping.range, search->function.start);
}

/*
 * In an epilogue the frame has shrunk, so that `found` may be a caller's, with the true one below
 * `end`.
 */
static bool may_have_overshot(struct search *search, const struct guess *found, uint64_t end)
{
    if (search->state->pc_is_return_address)
        return false;
    struct guess guess;
    uint64_t sp = sp_of(search->walk, search->state);
    for (uint64_t at = sp; at < MIN(end, found->frame_pointer) && search->budget-- > 0; at += 8) {
        if (make_guess(search, at, &guess) &&
            climb_to(search->walk, &guess.caller, found->cfa, &search->budget))
            return true;
    }
    return search->budget <= 0;
}

/* A frame of one size ends where its prologue says, or a few pushed arguments higher. */
static bool search_fixed_frame(struct search *search, uint64_t lowest, struct guess *found)
{
    bool is_at_call = search->state->pc_is_return_address;
    for (uint64_t extra = 0; extra <= PUSHED_ARGUMENTS_LIMIT; extra += 8) {
        if (!make_guess(search, lowest + extra, found))
            continue;
        /* A call to another function means a tail call, which is believed at the exact place. */
        bool fits = calls_the_function(search, found) || could_call_anything(search, found) ||
                    (is_at_call && extra == 0 && found->site.kind == CALL_DIRECT);
        if (fits && leads_to_root(search, found))
            return !may_have_overshot(search, found, UINT64_MAX);
    }
    return false;
}

/*
 * A frame that holds an alloca() is full of what earlier calls left, return addresses included.
 * Only a direct call to the function is believed, or one that a label vouches for, and only if
 * nothing else could be the truth.
 */
static bool search_variable_frame(struct search *search, uint64_t lowest, struct guess *found)
{
    const struct snapshot *snapshot = search->walk->snapshot;
    g_autoptr(GArray) doubts = g_array_new(false, false, sizeof(struct frame_state));
    struct frame_state above_found = {0};
    bool has_found = false;
    struct guess guess;
    for (uint64_t at = lowest; at - snapshot->bytes_address < snapshot->size; at += 8) {
        if (!make_guess(search, at, &guess))
            continue;
        if (!calls_the_function(search, &guess)) {
            /* A frame that held the label would return to where the label says. */
            bool holds_label = search->witness.address && guess.cfa > search->witness.address;
            if (!has_found && !holds_label && could_call_anything(search, &guess))
                g_array_append_val(doubts, guess.caller);
        } else if (has_found) {
            /* A second call is recursion if the first one's stack goes through it. */
            if (!passes_through(search, &above_found, guess.cfa) && leads_to_root(search, &guess))
                return false;
        } else if (leads_to_root(search, &guess)) {
            has_found = true;
            *found = guess;
            above_found = guess.caller;
        }
    }
    /* The function may have come back to itself through a pointer, and be the inner of the two. */
    for (guint i = 0; has_found && i < doubts->len; i++) {
        struct frame_state *doubt = &g_array_index(doubts, struct frame_state, i);
        if (!range_contains(search->function, doubt->pc - 1) &&
            passes_through(search, doubt, found->cfa))
            return false;
    }
    return has_found && search->budget > 0;
}

/*
 * Outside its labels' scopes, a frame that only they vary has the size that its prologue gives it.
 * But a label's room is reserved before its arguments are worked out, and still holds the frames of
 * the function's earlier calls.
 */
static bool search_frame_between_labels(struct search *search, uint64_t lowest, struct guess *found)
{
    if (!search_fixed_frame(search, lowest, found))
        return false;
    struct frame_state state = found->caller;
    struct native_frame frame;
    while (sp_of(search->walk, &state) <= found->cfa + LABEL_ROOM_LIMIT) {
        if (range_contains(search->function, state.pc - 1))
            return false;
        if (step(search->walk, &state, &frame) != STEP_DONE || search->budget-- <= 0)
            break;
    }
    return true;
}

static struct frame_shape read_shape(const struct cpu *cpu, const struct native_frame *frame)
{
    size_t size = frame->function.end - frame->function.start;
    g_autofree uint8_t *code = size <= FUNCTION_SIZE_LIMIT ? g_malloc(size) : NULL;
    if (!code || native_frame_read_module(frame, frame->function.start, code, size) != size)
        return (struct frame_shape){.is_variable = true};
    return cpu->frame_shape(code, size, MIN(frame->pc - frame->function.start, size));
}

/* How much a function has pushed below its frame pointer. */
static uint64_t saved_below_frame_pointer(const struct cpu *cpu, const struct rule *rule)
{
    int lowest = -rule->cfa_offset;
    for (int i = 0; i < cpu->preserved_count; i++) {
        if (rule->saved[i] != SAVED_NOWHERE)
            lowest = MIN(lowest, rule->saved[i]);
    }
    return (int64_t)-rule->cfa_offset - lowest;
}

static bool search_frame(struct search *search, const struct rule *rule,
                         const struct native_frame *frame, struct guess *found)
{
    uint64_t lowest = frame->sp + rule->shape.locals;
    bool has_offsets = rule->kind == RULE_OFFSETS;
    uint64_t saved = has_offsets ? saved_below_frame_pointer(search->walk->cpu, rule) : 0;
    if (has_offsets && !rule->shape.is_variable)
        return search_fixed_frame(search, lowest + saved, found);
    search->witness = label_find_witness(search->walk->snapshot, frame);
    /* Above the saved registers, what earlier calls left would always raise a doubt. */
    if (search_variable_frame(search, lowest, found))
        return !may_have_overshot(search, found, frame->sp + saved + 8);
    return has_offsets && rule->shape.varies_only_by_labels && !search->witness.address &&
           search_frame_between_labels(search, lowest + saved, found);
}

bool recover_frame_pointer(const struct walk *walk, struct frame_state *state,
                           const struct native_frame *frame)
{
    struct rule *rule = rule_cache_find(walk->rules, walk->cpu, frame->binary,
                                        state->pc - frame->bias, state->pc_is_return_address);
    if (!rule->has_shape) {
        rule->shape = read_shape(walk->cpu, frame);
        rule->has_shape = true;
    }
    struct search search = {walk, state, frame->function, STEP_BUDGET};
    struct guess found;
    if (!search_frame(&search, rule, frame, &found))
        return false;
    state_set(state, walk->cpu->frame_pointer, found.frame_pointer);
    return true;
}
