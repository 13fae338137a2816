#include "code/unwind/without_table.h"

/* These bound the search for frames that a frame record would skip. */
#define SCANNED_BYTES 256
#define CLIMB_BUDGET 64

static enum step_result step_by_frame_record(const struct walk *walk,
                                             const struct frame_state *state,
                                             struct frame_state *caller, uint64_t *cfa)
{
    const struct cpu *cpu = walk->cpu;
    uint64_t record, previous;
    if (!state_get(state, cpu->frame_pointer, &record) || record < sp_of(walk, state) || record % 8)
        return STEP_FAILED;
    if (!snapshot_read(walk->snapshot, record, &previous) ||
        !snapshot_read(walk->snapshot, record + 8, &caller->pc))
        return unreadable(walk, record + 8);
    *cfa = record + 16;
    caller->pc &= cpu->address_mask;
    state_set(caller, cpu->frame_pointer, previous);
    state_set(caller, cpu->stack_pointer, *cfa);
    caller->is_in_record_chain = true;
    caller->sp_is_lower_bound = cpu->has_link_register;
    return STEP_DONE;
}

/* Whether a return address near the top of the stack leads to a frame that ends at `cfa`. */
static bool has_frames_below(const struct walk *walk, const struct frame_state *state, uint64_t cfa)
{
    const struct cpu *cpu = walk->cpu;
    struct walk by_tables = *walk;
    by_tables.without_table = NULL;
    int budget = CLIMB_BUDGET;
    uint64_t sp = sp_of(walk, state), end = MIN(cfa - 16, sp + SCANNED_BYTES);
    for (uint64_t at = sp; at < end; at += 8) {
        struct frame_state caller = {.pc_is_return_address = true};
        if (!snapshot_read(walk->snapshot, at, &caller.pc) ||
            call_site_before(walk, caller.pc).kind == CALL_NONE)
            continue;
        state_set(&caller, cpu->stack_pointer, at + 8);
        state_set(&caller, cpu->frame_pointer, cfa - 16);
        if (climb_to(&by_tables, &caller, cfa, &budget))
            return true;
    }
    return false;
}

/* `site` is the call that the frame record ending at `cfa` returns to. */
static bool is_callers_record(const struct walk *walk, struct address_range gap,
                              const struct frame_state *state, struct call_site site, uint64_t cfa)
{
    if (site.kind == CALL_DIRECT && range_contains(gap, site.target))
        return false;
    if (site.kind == CALL_DIRECT && is_listed_function(walk, site.target))
        return true;
    return site.is_readable && !state->is_in_record_chain && !walk->cpu->has_link_register &&
           has_frames_below(walk, state, cfa);
}

enum step_result step_without_table(const struct walk *walk, struct address_range gap,
                                    const struct frame_state *state, struct frame_state *caller,
                                    uint64_t *cfa)
{
    enum step_result result = step_by_frame_record(walk, state, caller, cfa);
    if (result != STEP_DONE)
        return result;
    struct call_site site = call_site_before(walk, caller->pc);
    if (!site.is_code)
        return STEP_IN_UNKNOWN_CODE;
    return may_be_return_address(site) && !is_callers_record(walk, gap, state, site, *cfa)
               ? STEP_DONE
               : STEP_FAILED;
}
