#include "code/languages/hotspot/thread_names.h"

#include "code/languages/hotspot/outside.h"

#define MOST_THREADS 32768
#define LONGEST_NAME 254

static void learn_layout(struct vm *vm, struct object_layout *layout)
{
    layout->references = vm_learn_references(vm);
    layout->thread_name = vm_find_field(vm, vm_get(vm, 0, VM_THREAD_CLASS), "name");
    layout->string_bytes = vm_find_field(vm, vm_get(vm, 0, VM_STRING_CLASS), "value");
    layout->string_coder = vm_find_field(vm, vm_get(vm, 0, VM_STRING_CLASS), "coder");
    layout->array_length = vm_flag_is_set(vm, "UseCompactObjectHeaders")      ? 8
                           : vm_flag_is_set(vm, "UseCompressedClassPointers") ? 12
                                                                              : 16;
    /* ZGC's references need its barriers. Without compressed classes, items move in 23. */
    layout->is_readable = layout->thread_name && layout->string_bytes && layout->string_coder &&
                          layout->array_length < 16 && !vm_flag_is_set(vm, "UseZGC");
    layout->is_learnt = !vm->has_failed;
}

uint64_t hotspot_find_thread(struct vm *vm, uint64_t sp)
{
    uint64_t list = vm_get(vm, 0, VM_THREADS), items = vm_get(vm, list, VM_THREADS_ITEMS);
    uint64_t count = vm_get(vm, list, VM_THREADS_LENGTH);
    /* The newest is the likeliest to be asked for. */
    for (uint64_t i = MIN(count, MOST_THREADS); i-- > 0 && !vm->has_failed;) {
        uint64_t thread = vm_read(vm, items + 8 * i, 8);
        if (vm_get(vm, thread, VM_THREAD_STACK_END) - sp <=
            vm_get(vm, thread, VM_THREAD_STACK_SIZE))
            return thread;
    }
    return 0;
}

static uint64_t find_name(struct vm *vm, const struct object_layout *layout, uint64_t thread)
{
    uint64_t object = vm_thread_object(vm, &layout->references, thread);
    return vm_follow(vm, &layout->references, object + layout->thread_name);
}

static char *read_string(struct vm *vm, const struct object_layout *layout, uint64_t string)
{
    uint64_t array =
        vm_follow(vm, &layout->references, string + layout->string_bytes) + layout->array_length;
    size_t width = vm_read(vm, string + layout->string_coder, 1) ? 2 : 1;
    size_t length = vm_read(vm, array, 4) / width;
    gunichar2 units[LONGEST_NAME];
    length = MIN(length, LONGEST_NAME);
    for (size_t i = 0; i < length; i++)
        units[i] = vm_read(vm, array + 4 + i * width, width);
    return vm->has_failed || !length ? NULL
                                     : g_utf16_to_utf8(units, (long)length, NULL, NULL, NULL);
}

char *hotspot_thread_name(struct vm *vm, struct object_layout *layout, uint64_t sp)
{
    vm->has_failed = false;
    uint64_t thread = hotspot_find_thread(vm, sp);
    if (thread && !layout->is_learnt)
        learn_layout(vm, layout);
    if (!thread || !layout->is_learnt || !layout->is_readable)
        return NULL;
    /* The collector may move the objects meanwhile, so the name must read the same twice. */
    g_autofree char *first = read_string(vm, layout, find_name(vm, layout, thread));
    vm_read_afresh(vm);
    g_autofree char *second = read_string(vm, layout, find_name(vm, layout, thread));
    return g_strcmp0(first, second) == 0 ? g_steal_pointer(&first) : NULL;
}
