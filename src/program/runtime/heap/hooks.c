/*
 * A hook that has nothing to tell jumps on to the allocator. One that has ends in a jump to a
 * function whose frame is then the only one of ours in the stack.
 */
#include <sys/auxv.h>
#include <sys/mman.h>

#include "common/wire/sections.h"
#include "program/runtime/caller.h"
#include "program/runtime/capture.h"
#include "program/runtime/diversion.h"
#include "program/runtime/heap/blocks.h"
#include "program/runtime/heap/chooser.h"
#include "program/runtime/heap/heap.h"
#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/modules.h"
#include "program/runtime/thread_life.h"

/* By what their first arguments are. The others are passed on in their registers. */
/* clang-format off */
#define TAKING_SIZE(X)                                                                             \
    X(malloc) X(valloc) X(pvalloc) X(mallocx) X(tc_malloc) X(tc_new) X(tc_newarray)                \
    X(_Znwm) X(_ZnwmRKSt9nothrow_t) X(_ZnwmSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t)  \
    X(_Znam) X(_ZnamRKSt9nothrow_t) X(_ZnamSt11align_val_t) X(_ZnamSt11align_val_tRKSt9nothrow_t)
#define TAKING_ALIGNMENT(X) X(memalign) X(aligned_alloc) X(tc_memalign)
#define TAKING_COUNT(X) X(calloc) X(tc_calloc)
#define RESIZING(X) X(realloc) X(rallocx) X(tc_realloc)
#define FREEING(X)                                                                                 \
    X(free) X(free_sized) X(free_aligned_sized) X(dallocx) X(sdallocx)                             \
    X(tc_free) X(tc_free_sized) X(tc_delete) X(tc_delete_sized) X(tc_deletearray)                  \
    X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t) X(_ZdlPvSt11align_val_t)                          \
    X(_ZdlPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t)                               \
    X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t) X(_ZdaPvSt11align_val_t)                          \
    X(_ZdaPvmSt11align_val_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
#define OF_ALLOCATOR(X)                                                                            \
    TAKING_SIZE(X) TAKING_ALIGNMENT(X) TAKING_COUNT(X) RESIZING(X) FREEING(X) X(posix_memalign)
#define OF_MAPPINGS(X) X(mmap) X(mmap64) X(munmap) X(mremap)
/* clang-format on */

#define DECLARE_NEXT(name) static void *next_##name;
OF_ALLOCATOR(DECLARE_NEXT)
OF_MAPPINGS(DECLARE_NEXT)

typedef void *allocator_call(uintptr_t, uintptr_t, uintptr_t);

static _Atomic uint64_t interval; /* 0 until every hook is in place */
static atomic_bool has_mappings;  /* the recorder may know of one */
static enum heap_sight sight;

static inline bool is_sampling(void)
{
    return interval && link_gate_is_open();
}

static bool send_allocation(const caller_state *caller, struct record_allocation allocation,
                            enum record_type type)
{
    struct thread *thread = thread_self();
    if (!thread)
        return false;
    modules_report_new(true);
    struct draft draft;
    size_t room = stack_copy_size(thread, caller->sp);
    struct record_allocation *record =
        draft_begin(&draft, sizeof *record + sizeof(struct wire_capture) + room, DROP_FACT);
    if (!record)
        return false;
    *record = allocation;
    size_t size = capture_write(thread, caller, (struct wire_capture *)(record + 1), room);
    draft_commit(&draft, type, sizeof *record + size, thread->tid, link_ticks());
    return true;
}

/* Returns `result`. `block` is NULL if the allocation failed. */
static __attribute__((noinline)) void *sample(void *result, const void *block, size_t size)
{
    uint64_t bytes = is_sampling() ? chooser_weigh(size, interval) : 0;
    bytes = bytes && block ? chooser_thin(bytes, interval, blocks_crowding()) : 0;
    if (!bytes)
        return result;
    KEEP_ERRNO;
    caller_state caller;
    cpu_read_here(&caller);
    uint32_t place = blocks_add(block);
    if (place == BLOCK_NONE)
        link_count_drop(DROP_FACT);
    else if (!send_allocation(&caller, (struct record_allocation){{0}, place, size, bytes},
                              RECORD_ALLOCATION))
        blocks_release(place);
    return result;
}

static void report_free(uint32_t place)
{
    const struct link *link = link_current();
    if (link)
        report_value(RECORD_FREE, link->name.pid, place);
    blocks_release(place);
}

static PASSES_ON __attribute__((noinline)) void *
allocate_slowly(uintptr_t a, uintptr_t b, uintptr_t c, allocator_call *next, size_t size)
{
    void *block = next(a, b, c);
    return sample(block, block, size);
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
    return sample(result, (int)(uintptr_t)result ? NULL : *(void **)where, size);
}

static PASSES_ON __attribute__((noinline)) void *resize(uintptr_t old, uintptr_t size,
                                                        uintptr_t flags, allocator_call *next)
{
    /* Hidden meanwhile, because another thread may be given the address before the call returns. */
    uint32_t place = blocks_hide((void *)old);
    void *block = next(old, size, flags);
    if (place != BLOCK_NONE && (block || !size))
        report_free(place);
    else if (place != BLOCK_NONE)
        blocks_restore(place, (void *)old);
    return chooser_passes(size) ? block : sample(block, block, size);
}

#define DEFINE_RESIZING(name)                                                          \
    static PASSES_ON void *hook_##name(uintptr_t old, uintptr_t size, uintptr_t flags) \
    {                                                                                  \
        return !blocks_may_hold((void *)old) && chooser_passes(size)                   \
                   ? ((allocator_call *)next_##name)(old, size, flags)                 \
                   : resize(old, size, flags, next_##name);                            \
    }
RESIZING(DEFINE_RESIZING)

static PASSES_ON __attribute__((noinline)) void *free_slowly(uintptr_t block, uintptr_t b,
                                                             uintptr_t c, allocator_call *next)
{
    uint32_t place = blocks_hide((void *)block);
    if (place != BLOCK_NONE)
        report_free(place);
    return next(block, b, c);
}

#define DEFINE_FREEING(name)                                                                  \
    static PASSES_ON void *hook_##name(uintptr_t block, uintptr_t b, uintptr_t c)             \
    {                                                                                         \
        return blocks_may_hold((void *)block) ? free_slowly(block, b, c, next_##name)         \
                                              : ((allocator_call *)next_##name)(block, b, c); \
    }
FREEING(DEFINE_FREEING)

/* 0 if the recorder has no mapping to learn about. */
static uint64_t before_unmapping(void)
{
    return has_mappings && link_current() ? link_ticks() : 0;
}

/* Dated before the call, because another thread may be given the range before it returns. */
static void report_unmapping(uint64_t ticks, struct record_unmapping unmapping)
{
    const struct link *link = ticks ? link_current() : NULL;
    struct draft draft;
    struct record_unmapping *record = link ? draft_begin(&draft, sizeof *record, DROP_FACT) : NULL;
    if (record) {
        *record = unmapping;
        draft_commit(&draft, RECORD_UNMAPPING, sizeof *record, link->name.pid, ticks);
    }
}

static size_t in_whole_pages(size_t size)
{
    size_t page = getauxval(AT_PAGESZ);
    return (size + page - 1) & -page;
}

static __attribute__((noinline)) void *sample_mapping(void *start, size_t size)
{
    uint64_t bytes = chooser_thin(size, interval, 0);
    if (!bytes)
        return start;
    KEEP_ERRNO;
    caller_state caller;
    cpu_read_here(&caller);
    has_mappings = true;
    send_allocation(&caller, (struct record_allocation){{0}, (uintptr_t)start, size, bytes},
                    RECORD_MAPPING);
    return start;
}

static __attribute__((noinline)) void report_range(uint64_t ticks, const void *start, size_t size)
{
    report_unmapping(ticks, (struct record_unmapping){{0}, (uintptr_t)start, in_whole_pages(size)});
}

/* A range that cannot be written only reserves addresses. */
#define DEFINE_MAPPING(name)                                                                       \
    static PASSES_ON void *hook_##name(void *wanted, size_t size, int access, int flags, int file, \
                                       off_t offset)                                               \
    {                                                                                              \
        uint64_t ticks = flags & MAP_FIXED ? before_unmapping() : 0;                               \
        void *start = ((__typeof__(&mmap))next_##name)(wanted, size, access, flags, file, offset); \
        if (start != MAP_FAILED && ticks)                                                          \
            report_range(ticks, start, size);                                                      \
        return start != MAP_FAILED && flags & MAP_ANONYMOUS && access & PROT_WRITE &&              \
                       is_sampling()                                                               \
                   ? sample_mapping(start, in_whole_pages(size))                                   \
                   : start;                                                                        \
    }
DEFINE_MAPPING(mmap)
DEFINE_MAPPING(mmap64)

static PASSES_ON int hook_munmap(void *start, size_t size)
{
    uint64_t ticks = before_unmapping();
    int result = ((__typeof__(&munmap))next_munmap)(start, size);
    if (result == 0)
        report_range(ticks, start, size);
    return result;
}

static PASSES_ON void *hook_mremap(void *old, size_t old_size, size_t size, int flags, void *wanted)
{
    uint64_t ticks = before_unmapping();
    void *start = ((__typeof__(&mremap))next_mremap)(old, old_size, size, flags, wanted);
    if (start != MAP_FAILED)
        report_unmapping(ticks, (struct record_unmapping){{0},
                                                          (uintptr_t)old,
                                                          in_whole_pages(old_size),
                                                          (uintptr_t)start,
                                                          in_whole_pages(size)});
    return start;
}

#define DIVERSION(name) {#name, hook_##name, &next_##name, symbol_define(#name)},

/*
 * Only what the allocator itself defines is hooked, and its own calls pass the hooks by, so that
 * nothing counts twice: libstdc++'s `new` is seen as its malloc(), and jemalloc's mmap() not at
 * all.
 */
static enum heap_sight divert(void)
{
    const struct link_map *allocator = symbol_define("malloc").object;
    if (!getauxval(AT_BASE) || !allocator)
        return HEAP_STATIC;
    if (!blocks_init())
        return HEAP_REFUSED;
    bool is_built_in = allocator == symbols_first_object();
    bool is_libc = allocator == symbol_define("gnu_get_libc_version").object;
    struct diversion mappings[] = {OF_MAPPINGS(DIVERSION)}, calls[] = {OF_ALLOCATOR(DIVERSION)};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (calls[i].definition.object != allocator)
            calls[i].definition = (struct definition){0};
    }
    const struct link_map *spared = is_libc || is_built_in ? NULL : allocator;
    if (!diversions_apply(mappings, COUNT_OF(mappings), spared) ||
        (!is_built_in && !diversions_apply(calls, COUNT_OF(calls), spared)))
        return HEAP_REFUSED;
    return is_built_in ? HEAP_BUILT_IN : HEAP_SEEN;
}

static void report_sight(void)
{
    const struct link *link = link_current();
    if (link && membership.session.allocation_interval)
        report_value(RECORD_HEAP, link->name.pid, sight);
}

void heap_start(bool is_go)
{
    uint64_t wanted = membership.session.allocation_interval;
    if (wanted && !sight)
        sight = is_go ? HEAP_GO : divert();
    report_sight();
    interval = sight == HEAP_SEEN || sight == HEAP_BUILT_IN ? wanted : 0;
}

void heap_continue_in_child(void)
{
    chooser_reset_after_fork();
    has_mappings = false;
    report_sight();
}
