/*
 * Names a function by reading V8's heap, with the offsets that Node exports for debuggers. That is
 * safe only for a thread that still waits: the collector moves a running one's objects.
 */
#pragma once

#include "code/binary/binary.h"
#include "code/languages/commons.h"

/* NULL if the binary lacks the offsets. */
struct v8_heap *v8_heap_create(struct binary *binary, struct script_commons *commons);
void v8_heap_destroy(struct v8_heap *heap);

/* Before each stack. */
void v8_heap_begin(struct v8_heap *heap, int32_t tid);

/*
 * The function of the frame with this record, as commons_function() gives it. NULL unless it is a
 * script's, and the thread's stack still holds what the snapshot does.
 */
struct script_function *v8_heap_function(struct v8_heap *heap, const struct snapshot *snapshot,
                                         uint64_t record);
