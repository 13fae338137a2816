#include "code/unwind/rule.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

struct code_window code_around(struct binary *binary, uint64_t address)
{
    struct code_window code = {0};
    const GElf_Phdr *segment = binary->segments ? segment_holding(binary->segments, address) : NULL;
    size_t before = segment ? MIN(address - segment->p_vaddr, CODE_REACH) : CODE_REACH;
    binary_read(binary, address - before, (uint8_t *)&code + CODE_REACH - before,
                before + CODE_REACH);
    return code;
}

/* The frame of a function that has moved sp by `size` and saved nothing. */
static void describe_bare_frame(struct rule *rule, const struct cpu *cpu, int32_t size)
{
    rule->cfa_register = cpu->stack_pointer;
    rule->cfa_offset = size + (cpu->has_link_register ? 0 : 8);
    for (int i = 0; i < cpu->preserved_count; i++)
        rule->saved[i] = SAVED_UNCHANGED;
    if (!cpu->has_link_register)
        rule->saved[SAVED_RETURN_ADDRESS] = -8;
}

static bool reduce_saved_register(Dwarf_Frame *frame, int number, int16_t *saved)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
        return false;
    /* libdw calls some registers undefined that a function has merely left alone. */
    *saved = SAVED_UNCHANGED;
    if (count == 0)
        return true;
    if (count > 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        (count == 2 && operations[1].atom != DW_OP_plus_uconst))
        return false;
    int64_t offset = count == 2 ? (int64_t)operations[1].number : 0;
    *saved = (int16_t)offset;
    return offset > SAVED_NOWHERE && offset < SAVED_UNCHANGED;
}

static bool reduce_to_offsets(struct rule *rule, const struct cpu *cpu, Dwarf_Frame *frame)
{
    Dwarf_Op *cfa;
    size_t count;
    if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
        cfa->number >= SNAPSHOT_REGISTER_COUNT || (int64_t)cfa->number2 != (int32_t)cfa->number2)
        return false;
    rule->cfa_register = cfa->number;
    rule->cfa_offset = (int32_t)cfa->number2;
    for (int i = 0; i < cpu->preserved_count; i++) {
        if (!reduce_saved_register(frame, cpu->preserved[i], &rule->saved[i]))
            return false;
    }
    /* longjmp and its like say where the caller's sp is; for all others it is the CFA. */
    Dwarf_Op room[3], *sp;
    return dwarf_frame_register(frame, cpu->stack_pointer, room, &sp, &count) == 0 &&
           (count == 0 || (count == 2 && sp[1].atom == DW_OP_stack_value));
}

/* Takes over `frame`. */
static void describe_from_dwarf(struct rule *rule, const struct cpu *cpu, Dwarf_Frame *frame)
{
    bool is_signal_frame = false;
    int column = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
    Dwarf_Op room[3], *operations;
    size_t count;
    rule->interrupts_caller = is_signal_frame;
    if (dwarf_frame_register(frame, column, room, &operations, &count) != 0)
        rule->kind = RULE_NONE;
    else if (count == 0 && operations && column == cpu->return_address)
        rule->kind = RULE_ROOT; /* the return address is declared undefined */
    else if (!is_signal_frame && column == cpu->return_address &&
             reduce_to_offsets(rule, cpu, frame))
        rule->kind = RULE_OFFSETS;
    else
        rule->kind = RULE_GENERAL;
    if (rule->kind == RULE_GENERAL)
        rule->general = frame;
    else
        free(frame);
}

static bool describe_go(struct rule *rule, const struct cpu *cpu, const struct go_table *table,
                        uint64_t address, bool is_return_address)
{
    struct go_function function;
    if (!go_table_find(table, address, &function))
        return false;
    rule->function = function.range;
    int32_t size = go_table_frame_size(table, &function, address);
    if (g_str_has_prefix(function.name, "runtime.sigtramp"))
        function.is_outermost = function.switches_stack = false;
    /* mcall() leaves its goroutine for good. The others that switch stacks do work for it. */
    if (function.is_outermost ||
        (is_return_address && strcmp(function.name, "runtime.mcall") == 0)) {
        rule->kind = RULE_ROOT;
        return true;
    }
    if (size < 0 || size > INT32_MAX - 8)
        return false; /* C code linked in among Go's */
    if (function.switches_stack && is_return_address) {
        rule->kind = RULE_SWITCH;
        return true;
    }

    rule->kind = function.switches_stack ? RULE_GUESSED : RULE_OFFSETS;
    rule->interrupts_caller = strcmp(function.name, "runtime.asyncPreempt") == 0;
    describe_bare_frame(rule, cpu, size);
    for (int i = SAVED_FRAME_POINTER; size && i < cpu->preserved_count; i++)
        rule->saved[i] = SAVED_NOWHERE;
    if (size && cpu->has_link_register)
        rule->saved[SAVED_RETURN_ADDRESS] = size < INT16_MAX ? -size : SAVED_NOWHERE;
    return true;
}

static void describe_from_code(struct rule *rule, const struct cpu *cpu, struct binary *binary,
                               uint64_t address)
{
    struct code_window code = code_around(binary, address);
    switch (cpu->recognize(&code)) {
    case IDIOM_CLONE:
        rule->kind = RULE_CLONE;
        describe_bare_frame(rule, cpu, 0);
        break;
    case IDIOM_SIGNAL_RETURN:
        rule->kind = RULE_SIGNAL;
        break;
    default:
        break;
    }
}

/* The kernel and makecontext() write return addresses that point at the start of their code. */
static bool describe_planted(struct rule *rule, const struct cpu *cpu, struct binary *binary,
                             uint64_t address)
{
    struct code_window code = code_around(binary, address);
    enum idiom idiom = cpu->recognize(&code);
    int64_t distance;
    if (idiom != IDIOM_SIGNAL_RETURN && cpu->call_before(&code, &distance) != CALL_NONE)
        return false;
    struct rule at_start = {0};
    Dwarf_Frame *frame = NULL;
    if (binary_find_frame(binary, address, &at_start.function, &frame) && frame)
        describe_from_dwarf(&at_start, cpu, frame);
    free(at_start.general);
    if (idiom == IDIOM_SIGNAL_RETURN)
        rule->kind = RULE_SIGNAL;
    else if (at_start.function.start == address &&
             (idiom == IDIOM_CONTEXT_START || at_start.kind == RULE_ROOT))
        rule->kind = RULE_ROOT;
    else
        return false;
    rule->function = at_start.function;
    rule->is_planted = true;
    return true;
}

void rule_describe(struct rule *rule, const struct cpu *cpu, struct binary *binary, uint64_t pc,
                   bool is_return_address)
{
    if (binary->machine != cpu->elf_machine)
        return;
    uint64_t address = pc - is_return_address;
    const struct go_table *go = &binary_frame_tables(binary)->go;
    if (go->bytes && is_return_address && describe_planted(rule, cpu, binary, pc))
        return;
    if (describe_go(rule, cpu, go, address, is_return_address))
        return;

    Dwarf_Frame *frame = NULL;
    bool is_covered = binary_find_frame(binary, address, &rule->function, &frame);
    bool may_be_planted = is_return_address && (!is_covered || pc == rule->function.end ||
                                                binary->identity.kind == MODULE_VDSO);
    if (may_be_planted && describe_planted(rule, cpu, binary, pc)) {
        free(frame);
    } else if (is_covered && binary->entry && rule->function.start == binary->entry) {
        rule->kind = RULE_ROOT;
        free(frame);
    } else if (frame) {
        describe_from_dwarf(rule, cpu, frame);
    } else {
        describe_from_code(rule, cpu, binary, pc);
    }
}

static int16_t saved_at(int32_t depth)
{
    if (depth == 0)
        return SAVED_UNCHANGED;
    return depth < INT16_MAX ? (int16_t)-depth : SAVED_NOWHERE;
}

struct rule rule_from_layout(const struct cpu *cpu, const struct frame_layout *layout,
                             bool knows_frame_pointer)
{
    struct rule rule = {.kind = layout->is_outermost ? RULE_ROOT : RULE_GUESSED};
    describe_bare_frame(&rule, cpu, 0);
    /* A layout does not follow the other registers, but they cannot change until they are saved. */
    for (int i = 0; layout->depth != rule.cfa_offset && i < cpu->preserved_count; i++)
        rule.saved[i] = SAVED_NOWHERE;
    rule.saved[SAVED_RETURN_ADDRESS] = saved_at(layout->return_address_at);
    rule.saved[SAVED_FRAME_POINTER] = saved_at(layout->frame_pointer_at);
    rule.cfa_offset = layout->depth;
    if (layout->has_record && (knows_frame_pointer || layout->depth == DEPTH_UNKNOWN)) {
        rule.cfa_register = cpu->frame_pointer;
        rule.cfa_offset = layout->frame_pointer_at;
    }
    return rule;
}
