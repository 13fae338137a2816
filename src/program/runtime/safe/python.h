/* Takes the calling thread's Python frames, at any point of the interpreter's work. */
#pragma once

#include "common/wire/python/walk.h"
#include "program/runtime/safe/threads.h"

/* The interpreter is copied. Returns false for any but the first. */
bool python_adopt(const struct python *python);
bool python_is_adopted(void);

/* Returns the size of the notes. */
size_t python_take_own_notes(const struct thread *thread, uintptr_t sp, uint8_t *notes,
                             size_t room);
