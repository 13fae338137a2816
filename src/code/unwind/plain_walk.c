#include "code/unwind/plain_walk.h"

struct known_value {
    uint64_t value;
    bool is_known;
};

static struct known_value first_value(const struct snapshot *snapshot, unsigned number)
{
    return (struct known_value){snapshot->registers[number],
                                snapshot->known_registers >> number & 1};
}

/* Makes a register its caller's. A slot below `popped_below` has already been popped into it. */
static void restore(const struct snapshot *snapshot, struct known_value *each, int16_t saved,
                    uint64_t cfa, uint64_t popped_below)
{
    if (saved == SAVED_NOWHERE)
        each->is_known = false;
    else if (saved != SAVED_UNCHANGED)
        each->is_known = snapshot_read(snapshot, cfa + saved, &each->value) ||
                         (each->is_known && cfa + saved < popped_below);
}

static bool is_plain(const struct cpu *cpu, const struct rule *rule, struct known_value fp)
{
    return rule->kind == RULE_OFFSETS && !rule->interrupts_caller &&
           (rule->cfa_register == cpu->stack_pointer ||
            (rule->cfa_register == cpu->frame_pointer && fp.is_known));
}

size_t plain_walk(const struct walk *walk, struct native_frame *frames, size_t limit)
{
    const struct snapshot *snapshot = walk->snapshot;
    const struct cpu *cpu = walk->cpu;
    uint64_t pc = snapshot->pc, sp = snapshot->sp;
    struct known_value fp = first_value(snapshot, cpu->frame_pointer);
    struct known_value link = first_value(snapshot, cpu->return_address);
    struct code_mapping code = {0};
    if (!pc || snapshot->architecture == ARCHITECTURE_OTHER ||
        address_space_has_lost_code_since(walk->space, snapshot->time))
        return 0;
    for (size_t count = 0; count < limit; count++) {
        bool is_return_address = count || snapshot->pc_follows_call;
        uint64_t address = pc - is_return_address;
        if (!range_contains(code.range, address) &&
            !(address_space_find(walk->space, address, snapshot->time, &code) && code.binary))
            return 0;
        const struct rule *rule = rule_cache_find_shared(walk->rules, cpu, code.binary,
                                                         pc - code.bias, is_return_address);
        if (!rule)
            return 0;
        struct native_frame *frame = &frames[count];
        *frame = (struct native_frame){.pc = pc, .sp = sp, .location.address = address};
        frame_place(frame, &code, rule);
        if (rule->kind == RULE_ROOT)
            return count + 1;
        if (!is_plain(cpu, rule, fp))
            return 0;

        uint64_t cfa =
            (rule->cfa_register == cpu->stack_pointer ? sp : fp.value) + rule->cfa_offset;
        restore(snapshot, &link, rule->saved[SAVED_RETURN_ADDRESS], cfa, count ? 0 : sp);
        restore(snapshot, &fp, rule->saved[SAVED_FRAME_POINTER], cfa, count ? 0 : sp);
        if (!link.is_known || cfa < sp || (cfa == sp && count))
            return 0;
        frame->cfa = sp = cfa;
        frame->return_address = pc = link.value & cpu->address_mask;
        link.is_known = false;
    }
    return 0;
}
