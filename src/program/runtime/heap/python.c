#include "program/runtime/heap/python.h"

#include "common/wire/sections.h"
#include "program/runtime/caller.h"
#include "program/runtime/heap/chooser.h"
#include "program/runtime/heap/report.h"
#include "program/runtime/safe/modules.h"
#include "program/runtime/safe/symbols.h"

/* What a script keeps is a small part of what it makes, and it makes little beside native code. */
#define FINENESS 4

/* The raw domain, 0, goes straight to malloc(). */
#define DOMAIN_MEMORY 1
#define DOMAIN_OBJECTS 2

/* PyMemAllocatorEx. Each function takes the context first. */
struct allocator {
    void *context;
    allocator_call *malloc, *calloc, *realloc, *free;
};

typedef void allocator_access(int domain, struct allocator *allocator);

static struct allocator below[DOMAIN_OBJECTS + 1];

static inline __attribute__((always_inline)) void *allocate(allocator_call *next, uintptr_t context,
                                                            uintptr_t b, uintptr_t c, size_t size,
                                                            const void *old)
{
    uint32_t place = old && blocks_may_hold(old) ? blocks_hide(old) : BLOCK_NONE;
    uint64_t position = chooser_mute();
    void *block = next(context, b, c);
    chooser_resume(position);
    if (place != BLOCK_NONE)
        heap_settle(place, old, block);
    return chooser_passes(size * FINENESS) ? block : heap_sample(block, block, size, FINENESS);
}

#define DEFINE_HOOKS(domain)                                                                   \
    static PASSES_ON void *malloc_##domain(uintptr_t context, uintptr_t size, uintptr_t c)     \
    {                                                                                          \
        return allocate(below[domain].malloc, context, size, c, size, NULL);                   \
    }                                                                                          \
    static PASSES_ON void *calloc_##domain(uintptr_t context, uintptr_t count, uintptr_t size) \
    {                                                                                          \
        return allocate(below[domain].calloc, context, count, size, (count * size), NULL);     \
    }                                                                                          \
    static PASSES_ON void *realloc_##domain(uintptr_t context, uintptr_t old, uintptr_t size)  \
    {                                                                                          \
        return allocate(below[domain].realloc, context, old, size, size, (void *)old);         \
    }                                                                                          \
    static PASSES_ON void *free_##domain(uintptr_t context, uintptr_t block, uintptr_t c)      \
    {                                                                                          \
        return blocks_may_hold((void *)block)                                                  \
                   ? heap_free_slowly(context, block, c, below[domain].free, block)            \
                   : below[domain].free(context, block, c);                                    \
    }
DEFINE_HOOKS(DOMAIN_MEMORY)
DEFINE_HOOKS(DOMAIN_OBJECTS)

#define HOOKS(domain)                                                                            \
    {                                                                                            \
        below[domain].context, malloc_##domain, calloc_##domain, realloc_##domain, free_##domain \
    }

bool python_heap_notice(uintptr_t code)
{
    static atomic_bool is_hooked;
    static _Atomic uintptr_t seen[31];
    if (is_hooked || atomic_exchange(&seen[code % COUNT_OF(seen)], code) == code)
        return false;
    struct link_map object = modules_object_of(code);
    allocator_access *get = symbol_find_in(&object, "PyMem_GetAllocator");
    allocator_access *set = symbol_find_in(&object, "PyMem_SetAllocator");
    /* Until it had calloc(), the structure was another. */
    if (!get || !set || !symbol_find_in(&object, "PyMem_Calloc") ||
        atomic_exchange(&is_hooked, true))
        return false;
    KEEP_ERRNO;
    get(DOMAIN_MEMORY, &below[DOMAIN_MEMORY]);
    get(DOMAIN_OBJECTS, &below[DOMAIN_OBJECTS]);
    /* The context stays, so a thread that finds half of the change comes to no harm. */
    set(DOMAIN_MEMORY, &(struct allocator)HOOKS(DOMAIN_MEMORY));
    set(DOMAIN_OBJECTS, &(struct allocator)HOOKS(DOMAIN_OBJECTS));
    return true;
}
