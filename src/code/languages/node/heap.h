/* V8's heap, from outside. Its objects stay put only while their thread waits. */
#pragma once

#include <glib.h>

#include "common/events/stack.h"
#include "common/wire/node/notes.h"
#include "common/wire/node/objects.h"

struct v8_reader v8_remote_reader(const struct v8_layout *layout, int32_t tid);

/* These give UTF-8, newly allocated. The note must lie whole in memory. */
char *v8_note_name(const struct v8_note *note);
char *v8_read_text(struct v8_reader *reader, uint64_t string);

/* 0 unless the object is a script. Each of a thread's has an id of its own. */
uint32_t v8_script_id(struct v8_reader *reader, uint64_t object);

/* Whether the frame with this record is no function's, but of this type. */
static inline bool v8_frame_is(const struct snapshot *snapshot, uint64_t record, uint32_t type)
{
    uint64_t mark;
    return snapshot_read(snapshot, record + V8_FRAME_CONTEXT, &mark) && mark == UINT64_C(2) * type;
}
