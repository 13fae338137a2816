/* The hooks on malloc() and its kind. */
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "common/wire/sections.h"
#include "program/runtime/caller.h"
#include "program/runtime/diversion.h"
#include "program/runtime/heap/chooser.h"
#include "program/runtime/heap/heap.h"
#include "program/runtime/heap/mappings.h"
#include "program/runtime/heap/report.h"
#include "program/runtime/safe/facts.h"

/* By what their first arguments are. */
/* clang-format off */
#define IN_EACH(X, name) X(name) X(je_##name) X(mi_##name) X(tc_##name)
#define TAKING_SIZE(X)                                                                             \
    IN_EACH(X, malloc) X(valloc) X(pvalloc) X(mallocx) X(je_mallocx) X(tc_new) X(tc_newarray)      \
    X(mi_zalloc) X(mi_malloc_small) X(mi_malloc_aligned) X(mi_zalloc_aligned)                      \
    X(mi_new) X(mi_new_aligned) X(mi_new_nothrow) X(mi_new_aligned_nothrow)                        \
    X(_Znwm) X(_ZnwmRKSt9nothrow_t) X(_ZnwmSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t)  \
    X(_Znam) X(_ZnamRKSt9nothrow_t) X(_ZnamSt11align_val_t) X(_ZnamSt11align_val_tRKSt9nothrow_t)
#define TAKING_ALIGNMENT(X) X(memalign) X(aligned_alloc) X(je_aligned_alloc) X(tc_memalign)
#define TAKING_COUNT(X) IN_EACH(X, calloc) X(mi_mallocn) X(mi_new_n) X(mi_calloc_aligned)
#define RESIZING(X)                                                                                \
    IN_EACH(X, realloc) X(rallocx) X(je_rallocx) X(mi_realloc_aligned) X(mi_rezalloc)
#define RESIZING_BY_COUNT(X) X(mi_reallocn) X(mi_recalloc)
#define FREEING(X)                                                                                 \
    IN_EACH(X, free) X(free_sized) X(free_aligned_sized)                                           \
    X(dallocx) X(sdallocx) X(je_dallocx) X(je_sdallocx)                                            \
    X(mi_free_size) X(mi_free_aligned) X(mi_free_size_aligned)                                     \
    X(tc_free_sized) X(tc_delete) X(tc_delete_sized) X(tc_deletearray)                             \
    X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t) X(_ZdlPvSt11align_val_t)                          \
    X(_ZdlPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t)                               \
    X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t) X(_ZdaPvSt11align_val_t)                          \
    X(_ZdaPvmSt11align_val_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
#define COPYING_TEXT(X) X(strdup) X(strndup)
/* glibc's are seen as the malloc() or realloc() that they call. */
#define BUILT_ON_MALLOC(X) COPYING_TEXT(X) X(reallocarray)
#define OF_ALLOCATOR(X)                                                                            \
    BUILT_ON_MALLOC(X) TAKING_SIZE(X) TAKING_ALIGNMENT(X) TAKING_COUNT(X) RESIZING(X)              \
    RESIZING_BY_COUNT(X) FREEING(X) X(posix_memalign)
/* clang-format on */

#define DECLARE_NEXT(name) static void *next_##name;
OF_ALLOCATOR(DECLARE_NEXT)

static enum heap_sight sight;

static PASSES_ON __attribute__((noinline)) void *
allocate_slowly(uintptr_t a, uintptr_t b, uintptr_t c, allocator_call *next, size_t size)
{
    void *block = next(a, b, c);
    return heap_sample(block, block, size, 1);
}

#define DEFINE_ALLOCATING(name, size)                                              \
    static PASSES_ON void *hook_##name(uintptr_t a, uintptr_t b, uintptr_t c)      \
    {                                                                              \
        return chooser_passes(size) ? ((allocator_call *)next_##name)(a, b, c)     \
                                    : allocate_slowly(a, b, c, next_##name, size); \
    }
#define DEFINE_TAKING_SIZE(name) DEFINE_ALLOCATING(name, a)
#define DEFINE_TAKING_ALIGNMENT(name) DEFINE_ALLOCATING(name, b)
#define DEFINE_TAKING_COUNT(name) DEFINE_ALLOCATING(name, (a * b))
TAKING_SIZE(DEFINE_TAKING_SIZE)
TAKING_ALIGNMENT(DEFINE_TAKING_ALIGNMENT)
TAKING_COUNT(DEFINE_TAKING_COUNT)

/* Its result is an int, in the low half of the register. */
static PASSES_ON void *hook_posix_memalign(uintptr_t where, uintptr_t alignment, uintptr_t size)
{
    allocator_call *next = next_posix_memalign;
    if (chooser_passes(size))
        return next(where, alignment, size);
    void *result = next(where, alignment, size);
    return heap_sample(result, (int)(uintptr_t)result ? NULL : *(void **)where, size, 1);
}

#define DEFINE_COPYING_TEXT(name)                                              \
    static PASSES_ON void *hook_##name(uintptr_t a, uintptr_t b, uintptr_t c)  \
    {                                                                          \
        char *copy = ((allocator_call *)next_##name)(a, b, c);                 \
        size_t size = copy ? strlen(copy) + 1 : 0;                             \
        return chooser_passes(size) ? copy : heap_sample(copy, copy, size, 1); \
    }
COPYING_TEXT(DEFINE_COPYING_TEXT)

static PASSES_ON __attribute__((noinline)) void *resize(uintptr_t old, uintptr_t b, uintptr_t c,
                                                        allocator_call *next, size_t size)
{
    /* Hidden meanwhile, because another thread may be given the address before the call returns. */
    uint32_t place = blocks_hide((void *)old);
    void *block = next(old, b, c);
    heap_settle(place, (void *)old, block || !size);
    return chooser_passes(size) ? block : heap_sample(block, block, size, 1);
}

#define DEFINE_RESIZING_TO(name, size)                                          \
    static PASSES_ON void *hook_##name(uintptr_t old, uintptr_t b, uintptr_t c) \
    {                                                                           \
        return !blocks_may_hold((void *)old) && chooser_passes(size)            \
                   ? ((allocator_call *)next_##name)(old, b, c)                 \
                   : resize(old, b, c, next_##name, size);                      \
    }
#define DEFINE_RESIZING(name) DEFINE_RESIZING_TO(name, b)
#define DEFINE_RESIZING_BY_COUNT(name) DEFINE_RESIZING_TO(name, (b * c))
RESIZING(DEFINE_RESIZING)
RESIZING_BY_COUNT(DEFINE_RESIZING_BY_COUNT)
DEFINE_RESIZING_BY_COUNT(reallocarray)

#define DEFINE_FREEING(name)                                                                      \
    static PASSES_ON void *hook_##name(uintptr_t block, uintptr_t b, uintptr_t c)                 \
    {                                                                                             \
        return blocks_may_hold((void *)block) ? heap_free_slowly(block, b, c, next_##name, block) \
                                              : ((allocator_call *)next_##name)(block, b, c);     \
    }
FREEING(DEFINE_FREEING)

/*
 * Only what the allocator itself defines is hooked, and its own calls pass the hooks by, so that
 * nothing counts twice: libstdc++'s `new` is seen as its malloc(), and jemalloc's mmap() not at
 * all.
 */
static bool divert_allocator(const struct link_map *allocator)
{
    bool is_glibc = allocator == symbol_define("gnu_get_libc_version").object;
    struct diversion calls[] = {OF_ALLOCATOR(DIVERSION)};
#define PLUS_ONE(name) +1 /* NOLINT(bugprone-macro-parentheses) */
    size_t count = 0;
    for (size_t i = is_glibc ? BUILT_ON_MALLOC(PLUS_ONE) : 0; i < COUNT_OF(calls); i++) {
        if (calls[i].definition.object == allocator)
            calls[count++] = calls[i];
    }
    return diversions_apply(calls, count, is_glibc ? NULL : allocator);
}

static enum heap_sight divert(void)
{
    /* A program may call a second allocator by that one's own names. */
    static const char *const names[MOST_ALLOCATORS] = {"malloc", "mallocx", "je_malloc",
                                                       "mi_malloc", "tc_malloc"};
    const struct link_map *found[MOST_ALLOCATORS], *program = symbols_first_object();
    if (!getauxval(AT_BASE) || !symbol_define("malloc").object)
        return HEAP_STATIC;
    if (!blocks_init())
        return HEAP_REFUSED;
    bool is_whole = true;
    for (size_t i = 0; i < MOST_ALLOCATORS; i++) {
        found[i] = symbol_define(names[i]).object;
        size_t first = 0;
        while (found[first] != found[i])
            first++;
        if (!found[i] || first < i)
            continue;
        mappings_note_allocator(found[i]);
        /* The executable calls its own functions directly. */
        is_whole &= found[i] == program || divert_allocator(found[i]);
    }
    return !is_whole || !mappings_divert() ? HEAP_REFUSED
           : found[0] == program           ? HEAP_BUILT_IN
                                           : HEAP_SEEN;
}

static bool report_sight(void)
{
    bool is_wanted = link_current() && membership.session.allocation_interval;
    if (is_wanted)
        report_value(RECORD_HEAP, link_pid(), sight);
    return is_wanted;
}

void heap_start(bool is_go)
{
    uint64_t wanted = membership.session.allocation_interval;
    if (wanted && !sight)
        sight = is_go ? HEAP_GO : divert();
    report_sight();
    heap_interval = sight == HEAP_SEEN || sight == HEAP_BUILT_IN ? wanted : 0;
}

void heap_continue_in_child(void)
{
    chooser_reset_after_fork();
    mappings_reset_after_fork();
    struct rusage usage = {0};
    if (report_sight() && SYSTEM_CALL(getrusage, RUSAGE_SELF, &usage) == 0)
        report_value(RECORD_INHERITED_MEMORY, link_pid(), usage.ru_maxrss << 10);
}
