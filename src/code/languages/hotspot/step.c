#include "code/languages/hotspot/step.h"

#include <string.h>

#define REGISTER_RAX 0
#define REGISTER_RBX 3

#define LONGEST_PROLOGUE 64
#define SMALLEST_ENTRY 56
#define THAW_CALL_REACH 80
#define SEARCHED_BYTES 1024
/* A caller's sp lies above its arguments and the callee's locals. */
#define CALLER_SP_REACH (64 << 10)

struct stepping {
    const struct walk *walk;
    struct code_cache *cache;
    const struct frame_state *state;
    uint64_t sp;
    uint64_t frame_pointer; /* 0 if unknown */
    struct native_frame *frame;
    struct frame_state *caller;
    uint64_t unreadable_at; /* the highest slot that was not copied */
};

static uint64_t word_at(struct stepping *step, uint64_t slot)
{
    uint64_t word = 0;
    if (!snapshot_read(step->walk->snapshot, slot, &word) && slot > step->sp)
        step->unreadable_at = MAX(step->unreadable_at, slot);
    return word;
}

static uint64_t register_value(const struct stepping *step, unsigned number)
{
    uint64_t value;
    return state_get(step->state, number, &value) ? value : 0;
}

static bool go_to(struct stepping *step, uint64_t pc, uint64_t sp, uint64_t frame_pointer,
                  uint64_t cfa)
{
    step->caller->pc = pc;
    state_set(step->caller, step->walk->cpu->stack_pointer, sp);
    if (frame_pointer)
        state_set(step->caller, step->walk->cpu->frame_pointer, frame_pointer);
    step->frame->cfa = cfa;
    return true;
}

static bool return_by_slot(struct stepping *step, uint64_t slot, uint64_t frame_pointer)
{
    uint64_t pc = word_at(step, slot);
    return code_cache_follows_call(step->cache, pc) &&
           go_to(step, pc, slot + 8, frame_pointer, slot + 8);
}

static bool return_by_size(struct stepping *step, const struct blob *blob)
{
    uint64_t slot = step->sp + blob->frame_size - 8;
    return blob->frame_size >= 16 && return_by_slot(step, slot, word_at(step, slot - 8));
}

static bool is_caller_sp(uint64_t value, uint64_t lowest)
{
    return value - lowest < CALLER_SP_REACH;
}

static bool is_interpreted_frame(struct stepping *step, uint64_t record)
{
    return record >= step->sp + INTERPRETED_METHOD &&
           is_caller_sp(word_at(step, record - INTERPRETED_CALLER_SP), record) &&
           code_cache_follows_call(step->cache, word_at(step, record + 8)) &&
           methods_exists(&step->cache->methods, word_at(step, record - INTERPRETED_METHOD));
}

/*
 * On the way into an interpreted method, and out of it, rbp is the caller's. Its sp is then in a
 * register, and the return address on top of the stack or in another.
 */
static bool leave_unbuilt_frame(struct stepping *step)
{
    uint64_t sp = step->sp, record = step->frame_pointer;
    uint64_t r13 = register_value(step, REGISTER_R13), rbx = register_value(step, REGISTER_RBX);
    bool is_entering = is_caller_sp(r13, sp);
    uint64_t caller_sp = is_entering ? r13 : rbx;
    if (!is_caller_sp(caller_sp, sp))
        return false;
    bool has_record = is_entering && record >= sp && record < caller_sp;
    uint64_t candidates[] = {word_at(step, has_record ? record + 8 : sp),
                             is_entering && word_at(step, sp) == record ? word_at(step, sp + 8) : 0,
                             is_entering ? register_value(step, REGISTER_RAX) : r13};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        if (code_cache_follows_call(step->cache, candidates[i]))
            return go_to(step, candidates[i], caller_sp,
                         has_record ? word_at(step, record) : record, sp);
    }
    return false;
}

static bool leave_interpreted(struct stepping *step)
{
    if (step->state->was_interrupted && leave_unbuilt_frame(step))
        return true;
    /* Of a sleeping thread, rbp is known only if some native frame has saved it. */
    uint64_t record = step->frame_pointer;
    for (uint64_t at = step->sp; !record && at < step->sp + SEARCHED_BYTES; at += 8)
        record = is_interpreted_frame(step, at) ? at : 0;
    if (record < step->sp + INTERPRETED_CALLER_SP)
        return false;
    uint64_t pc = word_at(step, record + 8), sp = word_at(step, record - INTERPRETED_CALLER_SP);
    /* A method handle pops an argument after that sp has been noted, so it may be a little low. */
    return is_caller_sp(sp, record) && code_cache_follows_call(step->cache, pc) &&
           go_to(step, pc, sp, word_at(step, record), record + 16);
}

static bool follows_native_call(const struct stepping *step, uint64_t pc)
{
    return call_site_before(step->walk, pc).kind != CALL_NONE;
}

/* For the stubs that native code calls. */
static bool return_to_native(struct stepping *step)
{
    uint64_t pc = step->state->was_interrupted ? word_at(step, step->sp) : 0;
    if (follows_native_call(step, pc))
        return go_to(step, pc, step->sp + 8, step->frame_pointer, step->sp + 8);
    uint64_t record = step->frame_pointer;
    pc = record >= step->sp ? word_at(step, record + 8) : 0;
    return follows_native_call(step, pc) &&
           go_to(step, pc, record + 16, word_at(step, record), record + 16);
}

/* It pushes rbp and then makes room, or makes room and then stores rbp. */
static bool leave_prologue(struct stepping *step, const struct blob *blob)
{
    uint8_t code[LONGEST_PROLOGUE];
    size_t size =
        step->state->pc > blob->entry ? MIN(step->state->pc - blob->entry, sizeof code) : 0;
    if (!remote_read(step->cache->vm->context, code, blob->entry, size))
        return false;
    const uint8_t *room =
        memmem(code, size, "\x48\x83\xec", 3) ?: memmem(code, size, "\x48\x81\xec", 3);
    bool has_pushed = memchr(code, 0x55, room ? (size_t)(room - code) : size);
    uint64_t slot = step->sp + (room ? blob->frame_size - 8 : 8 * has_pushed);
    return return_by_slot(step, slot, has_pushed ? word_at(step, slot - 8) : step->frame_pointer);
}

/* pop rbp; cmp rsp, [r15 + ...]; ja ...; ret */
static bool leave_epilogue(struct stepping *step)
{
    struct vm *vm = step->cache->vm;
    vm->has_failed = false;
    uint64_t code = vm_read(vm, step->state->pc, 8);
    if ((code & 0xff) == 0x5d)
        return return_by_slot(step, step->sp + 8, word_at(step, step->sp));
    bool is_past_pop = (code & 0xff) == 0xc3 || (code & 0xffffff) == 0xa73b49 ||
                       (code & 0xffffff) == 0x673b49 ||
                       ((code & 0xffff) == 0x870f && (code >> 48 & 0xff) == 0xc3);
    return is_past_pop && return_by_slot(step, step->sp, step->frame_pointer);
}

static bool leave_compiled(struct stepping *step, const struct blob *blob)
{
    uint64_t pc = step->state->pc;
    if (!step->state->was_interrupted)
        return return_by_size(step, blob);
    if (pc < blob->frame_complete)
        return leave_prologue(step, blob);
    return leave_epilogue(step) ||
           (pc >= blob->stubs && return_by_slot(step, step->sp, step->frame_pointer)) ||
           return_by_size(step, blob);
}

/* A stray return address seldom has another exactly one frame above it. */
static bool is_backed_up(struct stepping *step, uint64_t slot)
{
    uint64_t pc = word_at(step, slot);
    if (!code_cache_follows_call(step->cache, pc))
        return false;
    const struct blob *blob = code_cache_find(step->cache, pc);
    return !blob || !blob->frame_size ||
           code_cache_follows_call(step->cache, word_at(step, slot + blob->frame_size));
}

/* Stubs are written by hand. Some say how large their frames are, and some keep a frame record. */
static bool leave_stub(struct stepping *step, const struct blob *blob)
{
    uint64_t record = step->frame_pointer;
    bool is_interrupted = step->state->was_interrupted;
    if (is_interrupted && leave_epilogue(step))
        return true;
    /* An adapter moves the arguments, and with them the return address. */
    if (is_interrupted && strstr(blob->name, "adapters") && !is_backed_up(step, step->sp) &&
        leave_unbuilt_frame(step))
        return true;
    if ((!is_interrupted || (blob->frame_complete && step->state->pc >= blob->frame_complete)) &&
        return_by_size(step, blob))
        return true;
    if (record - step->sp < SEARCHED_BYTES && !is_interpreted_frame(step, record)) {
        /* The barrier at a method's entry pushes -1 before it makes its record. */
        uint64_t slot = record + (word_at(step, record + 8) == UINT64_MAX ? 16 : 8);
        if (is_backed_up(step, slot))
            return return_by_slot(step, slot, word_at(step, record));
    }
    if (is_interrupted && follows_native_call(step, word_at(step, step->sp)))
        return return_to_native(step);
    for (uint64_t slot = step->sp; slot < step->sp + SEARCHED_BYTES / 4; slot += 8) {
        if (is_backed_up(step, slot))
            return return_by_slot(step, slot, record);
    }
    return record - step->sp < SEARCHED_BYTES / 4 && return_to_native(step);
}

/* Above the barrier's frame lie arguments, and the record that links it to the virtual thread. */
static bool leave_barrier(struct stepping *step, uint64_t sp)
{
    for (uint64_t slot = sp + SMALLEST_ENTRY; slot < sp + SEARCHED_BYTES; slot += 8) {
        if (is_backed_up(step, slot))
            return return_by_slot(step, slot, word_at(step, slot - 8));
    }
    return false;
}

/* The stub that thaws frames has made room for them, which is half filled: sub rsp, rbx */
static bool is_thawing(const struct stepping *step, const struct blob *blob)
{
    uint8_t code[THAW_CALL_REACH];
    return !step->state->was_interrupted && g_str_has_prefix(blob->name, "StubRoutines") &&
           remote_read(step->cache->vm->context, code, step->state->pc - sizeof code,
                       sizeof code) &&
           memmem(code, sizeof code, "\x48\x2b\xe3\x48\x83\xe4\xf0", 7);
}

static bool leave(struct stepping *step)
{
    uint64_t pc = step->state->pc;
    if (pc == step->cache->return_barrier)
        return leave_barrier(step, step->sp);
    if (range_contains(step->cache->interpreter, pc))
        return leave_interpreted(step);
    if (pc == step->cache->call_stub_return)
        return return_to_native(step);
    const struct blob *found = code_cache_find(step->cache, pc - step->state->pc_is_return_address);
    if (!found)
        return false;
    if (is_thawing(step, found))
        return leave_barrier(step, step->sp + register_value(step, REGISTER_RBX));
    struct blob blob = *found; /* looking up another may replace it */
    G_GNUC_UNUSED g_autofree char *name = blob.name = g_strdup(found->name);
    return blob.method ? leave_compiled(step, &blob) : leave_stub(step, &blob);
}

bool hotspot_step(struct code_cache *cache, const struct walk *walk,
                  const struct frame_state *state, struct native_frame *frame,
                  struct frame_state *caller, enum step_result *result)
{
    struct stepping step = {walk, cache, state, frame->sp, 0, frame, caller};
    step.frame_pointer = register_value(&step, walk->cpu->frame_pointer);
    *result = STEP_DONE;
    /* The machine's own routines for copying are written by hand too, and make no frame. */
    if (frame->binary)
        return state->was_interrupted && follows_native_call(&step, word_at(&step, step.sp)) &&
               return_to_native(&step);
    if (!range_contains(step.cache->range, state->pc))
        return false;
    *result = leave(&step)         ? STEP_DONE
              : step.unreadable_at ? unreadable(walk, step.unreadable_at)
                                   : STEP_FAILED;
    return true;
}
