#include "program/runtime/languages/hotspot/notes.h"

#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/sample.h"

static struct vm_fact_value *facts;
static const struct chunk_layout *chunks;

/* A collector may give memory back at any time, so the kernel does the copying. */
static bool read_own(void *unused, void *to, uint64_t address, size_t size)
{
    (void)unused;
    return memory_read(to, address, size) == size;
}

static size_t take_notes(uintptr_t sp, size_t stack_size, uint8_t *notes, size_t room)
{
    (void)sp, (void)stack_size;
    /* The machine starts each thread with its record of it for an argument. */
    const struct thread *thread = thread_locals.thread;
    return thread ? hotspot_take_notes(&(struct vm){read_own, NULL, facts}, chunks,
                                       (uintptr_t)thread->argument, notes, room)
                  : 0;
}

void hotspot_adopt(const struct vm *vm, const struct chunk_layout *layout)
{
    static const struct note_taker taker = {NOTES_OF_HOTSPOT, take_notes};
    facts = vm->facts;
    chunks = layout;
    stack_take_notes_with(&taker);
}
