#include "common/wire/hotspot/objects.h"

#define MOST_FIELDS 256
#define FIRST_WITH_ONE_ZGC 24
/* The generational ZGC sets one of the four bits from here on, and the address starts above it. */
#define FIRST_REMAP_BIT 12

struct references vm_learn_references(struct vm *vm)
{
    return (struct references){
        vm_flag_is_set(vm, "UseCompressedOops"),
        vm_flag_is_set(vm, "UseZGC") &&
            (vm->version >= FIRST_WITH_ONE_ZGC || vm_flag_is_set(vm, "ZGenerational")),
        vm_get(vm, 0, VM_REFERENCE_BASE), vm_get(vm, 0, VM_REFERENCE_SHIFT) % 8};
}

static uint64_t follow_wide(struct vm *vm, const struct references *references, uint64_t slot)
{
    uint64_t value = vm_read(vm, slot, 8), high = value >> FIRST_REMAP_BIT;
    return references->are_coloured && high ? high >> __builtin_ctzll(high) >> 1
           : references->are_coloured       ? 0
                                            : value;
}

uint64_t vm_follow(struct vm *vm, const struct references *references, uint64_t field)
{
    if (!references->are_narrow)
        return follow_wide(vm, references, field);
    uint64_t value = vm_read(vm, field, 4);
    return value ? references->base + (value << references->shift) : 0;
}

uint64_t vm_thread_object(struct vm *vm, const struct references *references, uint64_t thread)
{
    return follow_wide(vm, references, vm_get(vm, thread, VM_THREAD_OBJECT));
}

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
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        numbers[i] = vm_take_unsigned(vm, at);
    for (uint32_t more = numbers[4] & 0x15; more; more &= more - 1)
        vm_take_unsigned(vm, at);
    return (struct field){numbers[0], numbers[2]};
}

uint32_t vm_find_field(struct vm *vm, uint64_t class, const char *name)
{
    uint64_t pool = vm_get(vm, class, VM_CLASS_POOL);
    bool is_stream = vm_has(vm, VM_CLASS_FIELD_STREAM);
    uint64_t at =
        vm_get(vm, class, is_stream ? VM_CLASS_FIELD_STREAM : VM_CLASS_FIELDS) + VM_ARRAY_ITEMS;
    uint64_t count =
        is_stream ? vm_take_unsigned(vm, &at) : vm_get(vm, class, VM_CLASS_FIELD_COUNT);
    if (is_stream)
        vm_take_unsigned(vm, &at); /* the count of those that the machine adds */
    for (uint64_t i = 0; i < count && i < MOST_FIELDS; i++) {
        struct field field = (is_stream ? take_field : take_old_field)(vm, &at);
        if (vm_symbol_is(vm, vm_pool_symbol(vm, pool, field.name), name))
            return field.offset;
    }
    return 0;
}
