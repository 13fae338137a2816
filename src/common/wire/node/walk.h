/* Writes down the JavaScript functions of a thread that stands still. */
#pragma once

#include <stdatomic.h>

#include "common/wire/node/objects.h"

#define V8_MEMO_COUNT 4096
#define V8_BATCH 16 /* the most addresses that a reader is given at once */

/* A note that has been made before, which saves most of its reads. It starts as zero. */
struct v8_memo {
    _Atomic uint64_t key;
    uint8_t note[184];
};

/*
 * `stack` has the words from `sp` on. `memos` may be NULL, or shared by all threads. Returns the
 * size of the notes, which notes.h describes.
 */
size_t v8_take_notes(struct v8_reader *reader, struct v8_memo *memos, uint64_t sp,
                     const void *stack, size_t stack_size, uint8_t *notes, size_t room);
