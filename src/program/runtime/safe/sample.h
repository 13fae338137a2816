/* Copies of a thread's registers and stack. */
#pragma once

#include "program/runtime/safe/threads.h"

/* Writes down what an interpreter keeps outside the stack, which would be gone if read later. */
struct note_taker {
    enum notes_kind kind;
    /* `stack_size` bytes can be read from `sp` on. Returns the size of the notes. */
    size_t (*take)(uintptr_t sp, size_t stack_size, uint8_t *notes, size_t room);
};

void stack_take_notes_with(const struct note_taker *taker);
bool stack_has_notes(void);

/* The most that stack_copy() will copy for this stack pointer. */
size_t stack_copy_size(const struct thread *thread, uintptr_t sp);

/*
 * Puts behind *stack the bytes around and above `sp`, and then the script notes of the calling
 * thread. Returns the size of both.
 */
size_t stack_copy(const struct thread *thread, uintptr_t sp, struct wire_stack *stack, size_t room);

/* Sends the interrupted state of the calling thread to the recorder. */
void sample_send(const struct thread *thread, const ucontext_t *context, uint32_t overruns);
