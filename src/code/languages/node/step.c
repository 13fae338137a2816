#include "code/languages/node/step.h"

#include "code/languages/node/names.h"
#include "common/base/clock.h"
#include "common/base/keys.h"
#include "common/proc/system_call.h"

#define PROLOGUE_REACH 512
#define EPILOGUE_REACH 32
/* Baseline code has a builtin make its frame, and that call ends within so many bytes. */
#define BASELINE_PROLOGUE_REACH 32
#define MOST_PUSHES 32
#define KNOWN_PROLOGUES 4096

#define NO_PROLOGUE UINT16_MAX

/* push rbp; mov rbp, rsp; and then the context and the function, as only JavaScript frames have. */
static const uint8_t prologue[] = {0x55, 0x48, 0x89, 0xe5, 0x56, 0x57};
#define FRAME_LINKING_SIZE 4
/* mov r12d, ...: unoptimised WebAssembly then has a builtin make its frame. */
static const uint8_t liftoff[] = {0x41, 0xbc};
#define RETURN 0xc3
/* mov rsp, rbp; pop rbp */
static const uint8_t epilogue[] = {0x48, 0x8b, 0xe5, 0x5d};

struct v8_stepper {
    int32_t pid;
    struct wasm_modules *wasm;
    struct known_prologue {
        uint64_t start;
        uint32_t name_hash;
        uint16_t offset;
    } prologues[KNOWN_PROLOGUES];
};

struct v8_stepper *v8_stepper_create(int32_t pid, struct wasm_modules *wasm)
{
    struct v8_stepper *stepper = g_new0(struct v8_stepper, 1);
    stepper->pid = pid;
    stepper->wasm = wasm;
    return stepper;
}

void v8_stepper_destroy(struct v8_stepper *stepper)
{
    g_free(stepper);
}

/* The address of its `push rbp`, or 0. */
static uint64_t find_prologue(struct v8_stepper *stepper, const struct jit_entry *code)
{
    uint64_t start = code->range.start;
    uint32_t name_hash = g_str_hash(code->name);
    struct known_prologue *known =
        &stepper->prologues[(key_hash((void *)start) >> 16) % KNOWN_PROLOGUES];
    if (known->start != start || known->name_hash != name_hash) {
        uint8_t bytes[PROLOGUE_REACH];
        size_t size = task_read_memory(stepper->pid, start, bytes,
                                       MIN(sizeof bytes, code->range.end - start));
        const uint8_t *found = memmem(bytes, size, prologue, sizeof prologue);
        *known = (struct known_prologue){start, name_hash, found ? found - bytes : NO_PROLOGUE};
    }
    return known->offset == NO_PROLOGUE ? 0 : start + known->offset;
}

static bool follows_epilogue(const struct v8_stepper *stepper, uint64_t pc)
{
    uint8_t bytes[EPILOGUE_REACH];
    size_t size = task_read_memory(stepper->pid, pc - sizeof bytes, bytes, sizeof bytes);
    return memmem(bytes, size, epilogue, sizeof epilogue);
}

/* While arguments are dropped, the return address is in a register: lea rsp, [...]; push it; ret.
 */
static bool find_popped_return(const struct v8_stepper *stepper, const struct frame_state *state,
                               uint64_t *address)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    uint8_t bytes[8] = {0}, *at = bytes;
    task_read_memory(stepper->pid, state->pc, bytes, sizeof bytes);
    if ((at[0] & 0xfd) == 0x48 && at[1] == 0x8d && at[2] == 0x64)
        at += 5;
    bool is_extended = *at == 0x41;
    at += is_extended;
    return (at[0] & 0xf8) == 0x50 && at[1] == 0xc3 &&
           state_get(state, dwarf_numbers[8 * is_extended + (at[0] & 7)], address);
}

static bool holds_return_address(const struct walk *walk, uint64_t slot)
{
    uint64_t word;
    return snapshot_read(walk->snapshot, slot, &word) &&
           may_be_return_address(call_site_before(walk, word));
}

/* A helper's frame starts with a small number where a function's has a tagged pointer. */
static bool is_javascript_frame(const struct walk *walk, uint64_t record)
{
    uint64_t word;
    return snapshot_read(walk->snapshot, record - 8, &word) && (word & 1);
}

/* The slot of the return address of code that has no frame at this point; or else 0. */
static uint64_t find_bare_return(const struct walk *walk, const struct frame_state *state,
                                 const struct jit_entry *code, uint64_t record)
{
    uint64_t sp = sp_of(walk, state), pc = state->pc;
    enum v8_code kind = v8_code_kind(code->name);
    if (kind == V8_BASELINE_FUNCTION)
        return pc <= code->range.start + BASELINE_PROLOGUE_REACH && holds_return_address(walk, sp)
                   ? sp
                   : 0;
    if (kind == V8_HELPER ? !is_javascript_frame(walk, record) : !state->was_interrupted)
        return 0;

    uint64_t push = find_prologue(walk->own_context, code);
    if (kind == V8_HELPER && !push) {
        for (uint64_t slot = sp; slot < MIN(record, sp + MOST_PUSHES * sizeof slot); slot += 8) {
            if (holds_return_address(walk, slot))
                return slot;
        }
        return 0;
    }
    bool has_no_stale_slots = kind == V8_INTERPRETED_FUNCTION;
    uint64_t slot = pc == push + 1 ? sp + 8 : sp;
    return state->was_interrupted && holds_return_address(walk, slot) &&
                   (pc <= push + 1 || has_no_stale_slots || follows_epilogue(walk->own_context, pc))
               ? slot
               : 0;
}

/* The same, for a leaf that is WebAssembly or that WebAssembly has called. */
static uint64_t find_bare_wasm_return(const struct walk *walk, const struct frame_state *state,
                                      uint64_t record)
{
    const struct v8_stepper *stepper = walk->own_context;
    uint64_t sp = sp_of(walk, state);
    if (!state->was_interrupted || !holds_return_address(walk, sp))
        return 0;
    const struct wasm_code *code = wasm_find(stepper->wasm, walk->snapshot, record, state->pc);
    if (!code)
        return is_wasm_frame(stepper->wasm, walk->snapshot, record) ? sp : 0;
    uint8_t bytes[PROLOGUE_REACH], next = 0;
    size_t size = task_read_memory(stepper->pid, code->range.start, bytes,
                                   MIN(sizeof bytes, state->pc - code->range.start));
    task_read_memory(stepper->pid, state->pc, &next, 1);
    bool has_frame = memmem(bytes, size, prologue, FRAME_LINKING_SIZE) ||
                     memmem(bytes, MIN(size, sizeof liftoff), liftoff, sizeof liftoff);
    return next && (!has_frame || next == RETURN) ? sp : 0;
}

bool v8_step(const struct walk *walk, const struct frame_state *state, struct native_frame *frame,
             struct frame_state *caller, enum step_result *result)
{
    const struct cpu *cpu = walk->cpu;
    const struct jit_entry *code =
        walk->snapshot->script_notes_kind == NOTES_OF_NODE
            ? NULL
            : address_space_find_jit(walk->space, state->pc - state->pc_is_return_address,
                                     MIN(walk->snapshot->time, clock_now()));
    uint64_t record;
    if (!state_get(state, cpu->frame_pointer, &record) || record < frame->sp || record % 8)
        return false;
    if (!code && frame->binary && frame->binary != walk->own_binary)
        return false;

    uint64_t slot = code ? find_bare_return(walk, state, code, record)
                         : find_bare_wasm_return(walk, state, record);
    if (slot) {
        snapshot_read(walk->snapshot, slot, &caller->pc);
    } else if (code && state->was_interrupted &&
               find_popped_return(walk->own_context, state, &caller->pc)) {
        slot = frame->sp - 8;
    } else {
        slot = record + 8;
        if (!snapshot_read(walk->snapshot, slot, &caller->pc) ||
            !snapshot_read(walk->snapshot, record, &record)) {
            *result = unreadable(walk, slot);
            return true;
        }
    }
    frame->cfa = slot + 8;
    state_set(caller, cpu->stack_pointer, frame->cfa);
    state_set(caller, cpu->frame_pointer, record);
    caller->is_in_record_chain = true;
    *result = STEP_DONE;
    return true;
}
