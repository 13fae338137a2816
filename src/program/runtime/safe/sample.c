#include "program/runtime/safe/sample.h"

#include "program/runtime/safe/draft.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/modules.h"

static const struct note_taker *_Atomic note_taker;

void stack_take_notes_with(const struct note_taker *taker)
{
    note_taker = taker;
}

bool stack_has_notes(void)
{
    return note_taker;
}

static bool is_on_own_stack(const struct thread *thread, uintptr_t sp)
{
    return sp >= thread->stack_low + CPU_RED_ZONE && sp < thread->stack_high;
}

static size_t stack_bytes_size(const struct thread *thread, uintptr_t sp)
{
    size_t limit = membership.session.stack_size;
    return CPU_RED_ZONE +
           (is_on_own_stack(thread, sp) ? smaller(limit, thread->stack_high - sp) : limit);
}

size_t stack_copy_size(const struct thread *thread, uintptr_t sp)
{
    return stack_bytes_size(thread, sp) + (note_taker ? WIRE_MAX_NOTES : 0);
}

static void append_notes(const struct thread *thread, uintptr_t sp, struct wire_stack *stack,
                         size_t room)
{
    const struct note_taker *taker = may_call_kernel() ? note_taker : NULL;
    uintptr_t end = stack->bytes_address + stack->size;
    stack->notes_kind = taker ? taker->kind : NOTES_NONE;
    stack->notes_size =
        taker ? taker->take(sp, is_on_own_stack(thread, sp) && end > sp ? end - sp : 0,
                            (uint8_t *)(stack + 1) + stack->size,
                            smaller(room - stack->size, WIRE_MAX_NOTES))
              : 0;
    stack->size += stack->notes_size;
}

/*
 * Even the thread's own stack may have guard pages inside, if coroutines have been carved from it.
 * The end of any other is known only to the kernel, and what follows it may be unmapped meanwhile.
 */
static size_t copy_bytes(const struct thread *thread, uintptr_t sp, struct wire_stack *stack,
                         size_t size)
{
    /* In an epilogue, the unwind tables still point at registers that have been popped. */
    uintptr_t start = sp - CPU_RED_ZONE, page = sp - sp % SMALL_PAGE;
    if (start < page && !memory_readable_size(start, 1)) {
        size -= smaller(size, page - start);
        start = page;
    }
    stack->bytes_address = start;
    if (!is_on_own_stack(thread, sp))
        return memory_read(stack + 1, start, size);
    size = memory_readable_size(start, size);
    cpu_copy(stack + 1, (const void *)start, size);
    return size;
}

size_t stack_copy(const struct thread *thread, uintptr_t sp, struct wire_stack *stack, size_t room)
{
    stack->size = copy_bytes(thread, sp, stack, smaller(room, stack_bytes_size(thread, sp)));
    append_notes(thread, sp, stack, room);
    return stack->size;
}

void sample_send(const struct thread *thread, const ucontext_t *context, uint32_t overruns)
{
    modules_report_new(true);
    struct draft draft;
    uintptr_t sp = cpu_stack_pointer(context);
    size_t room = stack_copy_size(thread, sp);
    struct record_sample *record = draft_begin(&draft, sizeof *record + room, DROP_SAMPLE);
    if (!record)
        return;
    record->overruns = overruns;
    record->cpu = -1;
    record->after_system_call = cpu_follows_system_call(context);
    cpu_read_context(context, &record->stack);
    size_t size = stack_copy(thread, sp, &record->stack, room);
    draft_commit(&draft, RECORD_SAMPLE, sizeof *record + size, thread->tid, link_ticks());
}
