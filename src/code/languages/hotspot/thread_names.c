#include "code/languages/hotspot/thread_names.h"

#define MOST_FIELDS 256
#define MOST_THREADS 32768
#define LONGEST_NAME 254
#define ARRAY_ITEMS 4 /* of the machine's own arrays of bytes and of shorts */

struct field {
    uint32_t name, offset;
};

/* Six shorts: flags, name, type, value, and a tagged offset in two halves. */
static struct field take_old_field(struct vm *vm, uint64_t *at)
{
    *at += 12;
    return (struct field){vm_read(vm, *at - 10, 2), vm_read(vm, *at - 4, 4) >> 2};
}

/* Name, type, offset and two sets of flags, of which three each announce one more number. */
static struct field take_field(struct vm *vm, uint64_t *at)
{
    uint32_t numbers[5];
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        numbers[i] = vm_take_unsigned(vm, at);
    for (int more = __builtin_popcount(numbers[4] & 0x15); more; more--)
        vm_take_unsigned(vm, at);
    return (struct field){numbers[0], numbers[2]};
}

/* 0 if there is none. */
static uint32_t find_field(struct vm *vm, enum vm_fact known_class, const char *name)
{
    uint64_t class = vm_get(vm, 0, known_class), pool = vm_get(vm, class, VM_CLASS_POOL);
    bool is_stream = vm_has(vm, VM_CLASS_FIELD_STREAM);
    uint64_t at =
        vm_get(vm, class, is_stream ? VM_CLASS_FIELD_STREAM : VM_CLASS_FIELDS) + ARRAY_ITEMS;
    uint64_t count =
        is_stream ? vm_take_unsigned(vm, &at) : vm_get(vm, class, VM_CLASS_FIELD_COUNT);
    if (is_stream)
        vm_take_unsigned(vm, &at); /* the count of those that the machine adds */
    for (uint64_t i = 0; i < MIN(count, MOST_FIELDS); i++) {
        struct field field = (is_stream ? take_field : take_old_field)(vm, &at);
        g_autofree char *found = vm_pool_symbol(vm, pool, field.name);
        if (g_str_equal(found, name))
            return field.offset;
    }
    return 0;
}

static void learn_layout(struct vm *vm, struct object_layout *layout)
{
    layout->thread_name = find_field(vm, VM_THREAD_CLASS, "name");
    layout->string_bytes = find_field(vm, VM_STRING_CLASS, "value");
    layout->string_coder = find_field(vm, VM_STRING_CLASS, "coder");
    layout->has_narrow_references = vm_flag_is_set(vm, "UseCompressedOops");
    layout->array_length = vm_flag_is_set(vm, "UseCompactObjectHeaders")      ? 8
                           : vm_flag_is_set(vm, "UseCompressedClassPointers") ? 12
                                                                              : 16;
    /* ZGC's references need its barriers. Without compressed classes, items move in 23. */
    layout->is_readable = layout->thread_name && layout->string_bytes && layout->string_coder &&
                          layout->array_length < 16 && !vm_flag_is_set(vm, "UseZGC");
    layout->is_learnt = !vm->has_failed;
}

static uint64_t follow(struct vm *vm, const struct object_layout *layout, uint64_t slot)
{
    if (!layout->has_narrow_references)
        return vm_read(vm, slot, 8);
    return vm_get(vm, 0, VM_REFERENCE_BASE) +
           (vm_read(vm, slot, 4) << vm_get(vm, 0, VM_REFERENCE_SHIFT) % 8);
}

static uint64_t find_thread(struct vm *vm, uint64_t sp)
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
    uint64_t object = vm_read(vm, vm_get(vm, thread, VM_THREAD_OBJECT), 8);
    return follow(vm, layout, object + layout->thread_name);
}

static char *read_string(struct vm *vm, const struct object_layout *layout, uint64_t string)
{
    uint64_t array = follow(vm, layout, string + layout->string_bytes) + layout->array_length;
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
    uint64_t thread = find_thread(vm, sp);
    if (thread && !layout->is_learnt)
        learn_layout(vm, layout);
    if (!thread || !layout->is_learnt || !layout->is_readable)
        return NULL;
    /* The collector may move the objects meanwhile, so the name must read the same twice. */
    g_autofree char *first = read_string(vm, layout, find_name(vm, layout, thread));
    remote_begin(&vm->memory, vm->memory.tid);
    g_autofree char *second = read_string(vm, layout, find_name(vm, layout, thread));
    return g_strcmp0(first, second) == 0 ? g_steal_pointer(&first) : NULL;
}
