#include "code/unwind/step.h"

#include "code/unwind/expression.h"

struct call_site call_site_before(const struct walk *walk, uint64_t address)
{
    struct call_site site = {0};
    struct code_mapping mapping;
    site.is_code = address_space_find(walk->space, address - 1, walk->snapshot->time, &mapping);
    site.is_readable = site.is_code && mapping.binary && mapping.binary->segments;
    if (site.is_readable) {
        struct code_window code = code_around(mapping.binary, address - mapping.bias);
        int64_t distance = 0;
        site.kind = walk->cpu->call_before(&code, &distance);
        site.target = address + distance;
    }
    return site;
}

bool is_listed_function(const struct walk *walk, uint64_t address)
{
    struct code_mapping mapping;
    if (!address_space_find(walk->space, address, walk->snapshot->time, &mapping) ||
        !mapping.binary)
        return false;
    struct address_range function;
    return binary_find_frame(mapping.binary, address - mapping.bias, &function, NULL) &&
           function.start == address - mapping.bias;
}

/*
 * An epilogue pops registers without the tables saying so. A slot below sp, where perf does not
 * copy, has been popped, and the register has its caller's value already.
 */
static void restore(const struct walk *walk, const struct frame_state *callee, unsigned number,
                    uint64_t slot, struct frame_state *caller)
{
    uint64_t value;
    bool is_popped = callee->was_interrupted && slot < sp_of(walk, callee);
    if (snapshot_read(walk->snapshot, slot, &value) ||
        (is_popped && state_get(callee, number, &value)))
        state_set(caller, number, value);
}

static enum step_result find_cfa(const struct walk *walk, const struct rule *rule,
                                 const struct frame_state *state, uint64_t *cfa)
{
    const struct cpu *cpu = walk->cpu;
    unsigned base = rule->cfa_register;
    int64_t offset = rule->cfa_offset;
    if (base == cpu->stack_pointer && state->sp_is_lower_bound) {
        /* The frame pointer is the address of the function's own frame record. */
        if (rule->saved[SAVED_FRAME_POINTER] >= 0)
            return STEP_FAILED;
        base = cpu->frame_pointer;
        offset = -rule->saved[SAVED_FRAME_POINTER];
    }
    if (!state_get(state, base, cfa))
        return base == cpu->frame_pointer ? STEP_NEEDS_FRAME_POINTER : STEP_FAILED;
    *cfa += offset;
    return STEP_DONE;
}

static enum step_result step_by_offsets(const struct walk *walk, const struct rule *rule,
                                        const struct frame_state *state, struct frame_state *caller,
                                        uint64_t *cfa)
{
    const struct cpu *cpu = walk->cpu;
    enum step_result result = find_cfa(walk, rule, state, cfa);
    if (result != STEP_DONE)
        return result;
    for (int i = 0; i < cpu->preserved_count; i++) {
        unsigned number = cpu->preserved[i];
        uint64_t value;
        if (rule->saved[i] == SAVED_UNCHANGED && state_get(state, number, &value))
            state_set(caller, number, value);
        else if (rule->saved[i] != SAVED_UNCHANGED && rule->saved[i] != SAVED_NOWHERE)
            restore(walk, state, number, *cfa + rule->saved[i], caller);
    }
    state_set(caller, cpu->stack_pointer, *cfa);
    return state_get(caller, cpu->return_address, &caller->pc) ? STEP_DONE : unreadable(walk, *cfa);
}

static void restore_by_dwarf(const struct walk *walk, const struct expression_context *context,
                             Dwarf_Frame *frame, unsigned number, struct frame_state *caller)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    uint64_t result;
    bool is_value;
    if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
        return;
    if (count == 0) {
        if (memchr(walk->cpu->preserved, number, walk->cpu->preserved_count) &&
            state_get(context->state, number, &result))
            state_set(caller, number, result);
    } else if (expression_evaluate(context, operations, count, &result, &is_value)) {
        if (is_value)
            state_set(caller, number, result);
        else
            restore(walk, context->state, number, result, caller);
    }
}

static enum step_result step_by_dwarf(const struct walk *walk, const struct rule *rule,
                                      const struct frame_state *state, struct frame_state *caller,
                                      uint64_t *cfa)
{
    const struct cpu *cpu = walk->cpu;
    /* On x86-64 the return address's number is also the pc's, which the PLT's rule reads. */
    struct frame_state with_pc = *state;
    if (!cpu->has_link_register)
        state_set(&with_pc, cpu->return_address, state->pc);
    struct expression_context context = {walk->snapshot, &with_pc};

    Dwarf_Op *operations;
    size_t count;
    bool is_value;
    if (state->sp_is_lower_bound || dwarf_frame_cfa(rule->general, &operations, &count) != 0)
        return STEP_FAILED;
    if (!expression_evaluate(&context, operations, count, &context.cfa, &is_value))
        return state->known >> cpu->frame_pointer & 1 ? STEP_FAILED : STEP_NEEDS_FRAME_POINTER;
    *cfa = context.cfa;
    state_set(caller, cpu->stack_pointer, *cfa);
    for (unsigned number = 0; number < SNAPSHOT_REGISTER_COUNT; number++)
        restore_by_dwarf(walk, &context, rule->general, number, caller);
    int column = dwarf_frame_info(rule->general, NULL, NULL, NULL);
    return state_get(caller, column, &caller->pc) ? STEP_DONE : unreadable(walk, *cfa);
}

static enum step_result step_out_of_signal(const struct walk *walk, const struct frame_state *state,
                                           struct frame_state *caller, uint64_t *cfa)
{
    const struct cpu *cpu = walk->cpu;
    uint64_t sp = sp_of(walk, state), value;
    for (unsigned number = 0; number < SNAPSHOT_REGISTER_COUNT; number++) {
        if (cpu->signal_registers[number] &&
            snapshot_read(walk->snapshot, sp + cpu->signal_registers[number], &value))
            state_set(caller, number, value);
    }
    if (state->sp_is_lower_bound || !state_get(caller, cpu->stack_pointer, cfa) ||
        !snapshot_read(walk->snapshot, sp + cpu->signal_pc, &caller->pc))
        return unreadable(walk, sp + cpu->signal_pc);
    return STEP_DONE;
}

static bool is_planted(const struct walk *walk, uint64_t address)
{
    struct code_mapping code;
    return address_space_find(walk->space, address - 1, walk->snapshot->time, &code) &&
           code.binary &&
           rule_cache_find(walk->rules, walk->cpu, code.binary, address - code.bias, true)
               ->is_planted;
}

static enum step_result step_by_guess(const struct walk *walk, const struct rule *rule,
                                      const struct frame_state *state, struct frame_state *caller,
                                      uint64_t *cfa)
{
    uint64_t result;
    if (rule->kind == RULE_CLONE && state_get(state, walk->cpu->system_call_result, &result) &&
        result == 0)
        return STEP_AT_ROOT;
    enum step_result stepped = step_by_offsets(walk, rule, state, caller, cfa);
    if (stepped != STEP_DONE)
        return stepped;
    uint64_t address = caller->pc & walk->cpu->address_mask, record;
    /* Where start-up code jumps on, the link register and the frame pointer both keep its zero. */
    if (walk->cpu->has_link_register && !address &&
        state_get(caller, walk->cpu->frame_pointer, &record) && !record)
        return STEP_AT_ROOT;
    struct call_site site = call_site_before(walk, address);
    if (!site.is_code)
        return STEP_IN_UNKNOWN_CODE;
    return may_be_return_address(site) || is_planted(walk, address) ? STEP_DONE : STEP_FAILED;
}

/* Returns false if the instructions do not tell. `gap` is in the binary's own addresses. */
static bool step_by_layout(const struct walk *walk, struct address_range gap,
                           const struct frame_state *state, struct native_frame *frame,
                           struct frame_state *caller, enum step_result *result)
{
    uint64_t address = state->pc - state->pc_is_return_address - frame->bias;
    if (!frame->binary || frame->binary == walk->own_binary || !range_contains(gap, address))
        return false;
    const struct code_map *map = binary_code_map(frame->binary, gap, address);
    const struct frame_layout *layout = code_map_layout(map, address);
    if (!layout || !layout_finds_caller(layout))
        return false;
    struct address_range function;
    if (code_map_function(map, address, &function))
        frame->function =
            (struct address_range){function.start + frame->bias, function.end + frame->bias};
    struct rule rule =
        rule_from_layout(walk->cpu, layout, state->known >> walk->cpu->frame_pointer & 1);
    *result = rule.kind == RULE_ROOT ? STEP_AT_ROOT
                                     : step_by_guess(walk, &rule, state, caller, &frame->cfa);
    if (*result == STEP_FAILED || *result == STEP_IN_UNKNOWN_CODE)
        frame->cfa = 0;
    return true;
}

/* Fills in what the address alone tells. Returns NULL for an address in no known mapping. */
static const struct rule *locate(const struct walk *walk, const struct frame_state *state,
                                 struct native_frame *frame)
{
    static const struct rule no_rule = {.kind = RULE_NONE};
    uint64_t address = state->pc - state->pc_is_return_address;
    *frame = (struct native_frame){
        .pc = state->pc, .sp = sp_of(walk, state), .location = {address, MODULE_NONE}};
    struct code_mapping mapping;
    bool is_mapped = address_space_find(walk->space, address, walk->snapshot->time, &mapping);
    if (!is_mapped && !walk->owns_unknown_code)
        return NULL;
    if (!is_mapped || !mapping.binary) {
        frame->location.module = address_space_jit_module(walk->space);
        return &no_rule;
    }
    const struct rule *rule =
        rule_cache_find(walk->rules, walk->cpu, mapping.binary, state->pc - mapping.bias,
                        state->pc_is_return_address);
    frame_place(frame, &mapping, rule);
    return rule;
}

static enum step_result apply(const struct walk *walk, const struct rule *rule,
                              const struct frame_state *state, struct frame_state *caller,
                              struct native_frame *frame)
{
    switch (rule->kind) {
    case RULE_OFFSETS:
        return step_by_offsets(walk, rule, state, caller, &frame->cfa);
    case RULE_GENERAL:
        return step_by_dwarf(walk, rule, state, caller, &frame->cfa);
    case RULE_GUESSED:
    case RULE_CLONE:
        return step_by_guess(walk, rule, state, caller, &frame->cfa);
    case RULE_SIGNAL:
        return step_out_of_signal(walk, state, caller, &frame->cfa);
    case RULE_SWITCH:
        return STEP_FAILED;
    case RULE_ROOT:
        return STEP_AT_ROOT;
    default: {
        enum step_result result;
        if (walk->own_step && walk->own_step(walk, state, frame, caller, &result))
            return result;
        if (step_by_layout(walk, rule->function, state, frame, caller, &result))
            return result;
        if (!walk->without_table)
            return STEP_FAILED;
        uint64_t end = rule->function.end;
        struct address_range gap = {rule->function.start + frame->bias,
                                    end == UINT64_MAX ? end : end + frame->bias};
        return walk->without_table(walk, gap, state, caller, &frame->cfa);
    }
    }
}

enum step_result step_to(const struct walk *walk, const struct frame_state *state,
                         struct native_frame *frame, struct frame_state *caller)
{
    const struct cpu *cpu = walk->cpu;
    const struct rule *rule = locate(walk, state, frame);
    if (!rule)
        return STEP_IN_UNKNOWN_CODE;

    caller->pc = caller->known = 0;
    caller->sp_is_lower_bound = caller->is_in_record_chain = false;
    bool is_signal = rule->kind == RULE_SIGNAL || rule->interrupts_caller;
    enum step_result result = apply(walk, rule, state, caller, frame);
    if (result != STEP_DONE)
        return result;

    /* Each step must move up the stack, or the walk might never end. A handler may have its own. */
    uint64_t caller_sp = sp_of(walk, caller);
    if (!is_signal &&
        (caller_sp < frame->sp || (caller_sp == frame->sp && !state->was_interrupted))) {
        frame->cfa = 0;
        return STEP_FAILED;
    }
    caller->pc &= cpu->address_mask;
    caller->was_interrupted = is_signal;
    caller->pc_is_return_address = !is_signal;
    if (!is_signal)
        caller->known &= ~(UINT32_C(1) << cpu->return_address);
    frame->return_address = caller->pc;
    return STEP_DONE;
}

enum step_result step(const struct walk *walk, struct frame_state *state,
                      struct native_frame *frame)
{
    struct frame_state caller;
    enum step_result result = step_to(walk, state, frame, &caller);
    if (result == STEP_DONE)
        *state = caller;
    return result;
}

uint64_t climb_to(const struct walk *walk, struct frame_state *state, uint64_t cfa, int *budget)
{
    struct native_frame frame;
    while ((*budget)-- > 0) {
        struct frame_state next = *state;
        if (step(walk, &next, &frame) != STEP_DONE || frame.cfa > cfa)
            return 0;
        *state = next;
        if (frame.cfa == cfa)
            return frame.function.start;
    }
    return 0;
}
