/* Writes down the Python frames of a thread that stands still. It trusts nothing that it reads. */
#pragma once

#include "common/wire/python/layout.h"

/* Kept for each thread from one walk to the next. It starts as zero. */
struct python_hint {
    uint64_t state;
};

/* A thread is known by its pthread_t; or, where that is 0, by its id and its stack. */
struct python_thread {
    uint64_t handle;
    int32_t kernel_id; /* as its process sees it */
    uint64_t stack_low, stack_high;
    struct python_hint *hint;
};

/* Returns the size of the notes, which notes.h describes; 0 if they have no room at all. */
size_t python_take_notes(const struct python *python, const struct python_memory *memory,
                         const struct python_thread *thread, uint8_t *notes, size_t room);
