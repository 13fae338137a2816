#include "program/runtime/capture.h"

#include <stdlib.h>
#include <sys/prctl.h>

#include "program/runtime/caller.h"
#include "program/runtime/safe/modules.h"
#include "program/runtime/thread_life.h"

/* The name is shown only if the thread has left the history, so it may be a little old. */
#define NAME_LIFETIME_TICKS 1000000

size_t capture_write(struct thread *thread, const caller_state *caller,
                     struct wire_capture *capture, size_t room)
{
    uint64_t now = capture->ticks = link_ticks();
    if (!thread->has_chosen_name && now - thread->name_ticks > NAME_LIFETIME_TICKS &&
        may_call_kernel()) {
        SYSTEM_CALL(prctl, PR_GET_NAME, thread->name);
        thread->name_ticks = now;
    }
    modules_report_first();
    capture->tid = thread->tid;
    copy_text(capture->thread_name, thread->name, sizeof thread->name - 1);
    capture->stack = *caller;
    return sizeof *capture + stack_copy(thread, caller->sp, &capture->stack, room);
}

setae_stack *capture_create(const caller_state *caller)
{
    KEEP_ERRNO;
    struct thread *thread = link_gate_is_open() ? thread_self() : NULL;
    if (!thread)
        return NULL;
    thread_learn_stack(thread);
    size_t room = stack_copy_size(thread, caller->sp);
    setae_stack *stack = malloc(sizeof *stack + room);
    if (stack)
        capture_write(thread, caller, &stack->capture, room);
    return stack;
}

void capture_destroy(setae_stack *stack)
{
    KEEP_ERRNO;
    if (stack != SETAE_HERE)
        free(stack);
}
