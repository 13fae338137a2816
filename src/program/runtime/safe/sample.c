#include "program/runtime/safe/sample.h"

#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/modules.h"
#include "program/runtime/safe/python.h"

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
    return stack_bytes_size(thread, sp) + (python_is_adopted() ? WIRE_MAX_NOTES : 0);
}

/* Appends what an interpreter keeps outside the stack, which would be gone if it were read later.
 */
static void script_notes_take(const struct thread *thread, uintptr_t sp, struct wire_stack *stack,
                              size_t room)
{
    stack->notes_size = python_take_own_notes(thread, sp, (uint8_t *)(stack + 1) + stack->size,
                                              smaller(room - stack->size, WIRE_MAX_NOTES));
    stack->size += stack->notes_size;
}

size_t stack_copy(const struct thread *thread, uintptr_t sp, struct wire_stack *stack, size_t room)
{
    bool is_known = is_on_own_stack(thread, sp);
    /* In an epilogue, the unwind tables still point at registers that have been popped. */
    uintptr_t start = sp - (is_known ? CPU_RED_ZONE : smaller(CPU_RED_ZONE, sp % SMALL_PAGE));
    size_t size = smaller(room, stack_bytes_size(thread, sp));
    if (is_known)
        cpu_copy(stack + 1, (const void *)start, size);
    else /* a coroutine's stack, say, whose end only the kernel knows */
        size = may_call_kernel() ? memory_read(stack + 1, start, size) : 0;
    stack->bytes_address = start;
    stack->size = size;
    script_notes_take(thread, sp, stack, room);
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
