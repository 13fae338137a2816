#include "common/wire/hotspot/notes.h"

#define FIRST_WITH_VIRTUAL_THREADS 19
/* The machine keeps an array of the classes that it needs itself. */
#define CLASSES_NEAR_THREAD 32
/* From this state on, a class's initialiser has begun. */
#define CLASS_IS_IN_USE 4
#define MOST_CHUNKS 64

static uint64_t find_class(struct vm *vm, const char *name)
{
    for (uint64_t i = 0; i < CLASSES_NEAR_THREAD; i++) {
        uint64_t class = vm_get(vm, 8 * i, VM_THREAD_CLASS);
        if (class && vm_symbol_is(vm, vm_get(vm, class, VM_CLASS_NAME), name))
            return class;
    }
    return 0;
}

bool hotspot_learn_chunks(struct vm *vm, struct chunk_layout *layout)
{
    vm->has_failed = false;
    if (layout->is_learnt || vm->version < FIRST_WITH_VIRTUAL_THREADS)
        return layout->is_learnt;
    if (!layout->continuation_class)
        layout->continuation_class = find_class(vm, "jdk/internal/vm/Continuation");
    if (!layout->continuation_class ||
        vm_get(vm, layout->continuation_class, VM_CLASS_STATE) < CLASS_IS_IN_USE)
        return false;
    uint64_t chunk = find_class(vm, "jdk/internal/vm/StackChunk");
    layout->references = vm_learn_references(vm);
    layout->thread_continuation = vm_find_field(vm, vm_get(vm, 0, VM_THREAD_CLASS), "cont");
    layout->first_chunk = vm_find_field(vm, layout->continuation_class, "tail");
    layout->parent = vm_find_field(vm, chunk, "parent");
    layout->size = vm_find_field(vm, chunk, "size");
    layout->sp = vm_find_field(vm, chunk, "sp");
    layout->bottom = vm_find_field(vm, chunk, "bottom");
    layout->argument_size = vm_find_field(vm, chunk, "argsize");
    layout->frames = vm_get(vm, chunk, VM_CLASS_SHAPE) & ~7u; /* the size of its fields */
    return layout->is_learnt = !vm->has_failed;
}

size_t hotspot_take_notes(struct vm *vm, const struct chunk_layout *layout, uint64_t thread,
                          uint8_t *notes, size_t room)
{
    const struct references *references = &layout->references;
    vm->has_failed = false;
    uint64_t object = vm_thread_object(vm, references, thread);
    uint64_t running = vm_follow(vm, references, object + layout->thread_continuation);
    uint64_t chunk = running ? vm_follow(vm, references, running + layout->first_chunk) : 0;
    size_t used = 0;
    for (int i = 0; chunk && i < MOST_CHUNKS && used + 8 < room; i++) {
        uint64_t sp = vm_read(vm, chunk + layout->sp, 4);
        uint64_t end = layout->bottom ? vm_read(vm, chunk + layout->bottom, 4)
                                      : vm_read(vm, chunk + layout->size, 4) -
                                            vm_read(vm, chunk + layout->argument_size, 4);
        if (sp < end) {
            uint64_t size = 8 * (end - sp + 2),
                     part = size < room - used - 8 ? size : room - used - 8;
            if (!vm->read(vm->context, notes + used + 8, chunk + layout->frames + 8 * (sp - 2),
                          part))
                return used;
            __builtin_memcpy(notes + used, &size, 8);
            used += 8 + part;
        }
        chunk = vm_follow(vm, references, chunk + layout->parent);
    }
    if (!used || chunk || vm->has_failed || used + 8 > room)
        return used;
    __builtin_memset(notes + used, 0, 8);
    return used + 8;
}
