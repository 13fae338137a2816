#include "program/runtime/calls.h"

#include "program/runtime/ids.h"
#include "program/runtime/names.h"
#include "program/runtime/schemas.h"
#include "program/runtime/thread_life.h"

static int32_t thread_id(void)
{
    const struct thread *thread = link_current() ? thread_self() : NULL;
    return thread ? thread->tid : SYSTEM_CALL(gettid);
}

const struct runtime_calls runtime_calls = {
    .gate = process_gate,
    .start = control_start,
    .save = control_save,
    .stop = control_stop,
    .pause = control_pause,
    .resume = control_resume,
    .state = control_state,
    .add_callback = control_add_callback,
    .remove_callback = control_remove_callback,
    .set_thread_name = names_set_thread,
    .set_process_name = names_set_process,
    .set_process_type = names_set_type,
    .thread_id = thread_id,
    .new_id = ids_next,
    .capture = capture_create,
    .schema_create = schema_create,
    .schema_add = schema_add,
    .emit = markers_emit,
    .count = markers_count,
    .plain_mark = markers_plain_mark,
    .plain_span_begin = markers_plain_span_begin,
    .plain_span_end = markers_plain_span_end,
};
