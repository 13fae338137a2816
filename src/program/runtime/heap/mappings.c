#include "program/runtime/heap/mappings.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "common/wire/sections.h"
#include "program/runtime/caller.h"
#include "program/runtime/diversion.h"
#include "program/runtime/heap/chooser.h"
#include "program/runtime/heap/heap.h"
#include "program/runtime/heap/python.h"
#include "program/runtime/heap/report.h"

static void *next_mmap, *next_mmap64, *next_munmap, *next_mremap;

static atomic_bool has_mappings, has_regions; /* the recorder may know of one */
static const struct link_map *allocators[MOST_ALLOCATORS];
static size_t allocator_count;

void mappings_note_allocator(const struct link_map *object)
{
    allocators[allocator_count++] = object;
}

static const struct link_map *allocator_at(uintptr_t code)
{
    for (size_t i = 0; i < allocator_count; i++) {
        if (allocators[i]->l_addr <= code && code < (uintptr_t)allocators[i]->l_ld)
            return allocators[i];
    }
    return NULL;
}

static size_t in_whole_pages(size_t size)
{
    size_t page = getauxval(AT_PAGESZ);
    return (size + page - 1) & -page;
}

/*
 * The date of an unmapping, which is before the call, because another thread may be given the range
 * before it returns. 0 if the recorder has no mapping to learn about.
 */
static uint64_t before_unmapping(void)
{
    return has_mappings && link_current() ? link_ticks() : 0;
}

static __attribute__((noinline)) void report_range(enum record_type type, uint64_t ticks,
                                                   const void *start, size_t size)
{
    struct record_unmapping record = {{0}, (uintptr_t)start, in_whole_pages(size)};
    heap_send(type, &record, sizeof record, NULL, ticks);
}

static __attribute__((noinline)) void *report_mapping(void *start, size_t size, int access,
                                                      int flags, uintptr_t code)
{
    const struct link_map *allocator = allocator_at(code);
    if (!heap_interval || chooser_is_muted() || (allocator && allocator->l_prev) ||
        python_heap_notice(code) || !heap_is_sampled())
        return start;
    bool is_region = !(flags & (MAP_FIXED | MAP_STACK)) &&
                     (allocator || access == PROT_NONE || flags & MAP_NORESERVE);
    struct record_allocation record = {{0}, (uintptr_t)start, in_whole_pages(size)};
    if (!is_region && access & PROT_WRITE)
        record.bytes = chooser_thin(record.size, heap_interval, 0);
    if (!is_region && !record.bytes)
        return start;
    KEEP_ERRNO;
    caller_state caller;
    cpu_read_here(&caller);
    has_mappings = true;
    has_regions |= is_region;
    heap_send(is_region ? RECORD_REGION : RECORD_MAPPING, &record, sizeof record, &caller, 0);
    return start;
}

#define DEFINE_MAPPING(name)                                                                       \
    static PASSES_ON void *hook_##name(void *wanted, size_t size, int access, int flags, int file, \
                                       off_t offset)                                               \
    {                                                                                              \
        uint64_t ticks = flags & MAP_FIXED ? before_unmapping() : 0;                               \
        void *start = ((__typeof__(&mmap))next_##name)(wanted, size, access, flags, file, offset); \
        if (start != MAP_FAILED && ticks)                                                          \
            report_range(RECORD_OVERLAY, ticks, start, size);                                      \
        return start != MAP_FAILED && flags & MAP_ANONYMOUS                                        \
                   ? report_mapping(start, size, access, flags,                                    \
                                    (uintptr_t)__builtin_return_address(0))                        \
                   : start;                                                                        \
    }
DEFINE_MAPPING(mmap)
DEFINE_MAPPING(mmap64)

static PASSES_ON int hook_munmap(void *start, size_t size)
{
    uint64_t ticks = before_unmapping();
    int result = ((__typeof__(&munmap))next_munmap)(start, size);
    if (result == 0 && ticks)
        report_range(RECORD_UNMAPPING, ticks, start, size);
    return result;
}

static __attribute__((noinline)) void report_move(uint64_t ticks,
                                                  const struct record_unmapping *move)
{
    KEEP_ERRNO;
    caller_state caller;
    cpu_read_here(&caller);
    bool has_stack = heap_is_sampled() && chooser_thin(move->new_size, heap_interval, 0);
    heap_send(RECORD_UNMAPPING, move, sizeof *move, has_stack ? &caller : NULL, ticks);
}

static PASSES_ON void *hook_mremap(void *old, size_t old_size, size_t size, int flags, void *wanted)
{
    uint64_t ticks = before_unmapping();
    void *start = ((__typeof__(&mremap))next_mremap)(old, old_size, size, flags, wanted);
    if (start != MAP_FAILED && ticks)
        report_move(ticks, &(struct record_unmapping){.start = (uintptr_t)old,
                                                      in_whole_pages(old_size),
                                                      (uintptr_t)start,
                                                      in_whole_pages(size)});
    return start;
}

bool mappings_divert(void)
{
    struct diversion list[] = {DIVERSION(mmap) DIVERSION(mmap64) DIVERSION(munmap)
                                   DIVERSION(mremap)};
    return diversions_apply(list, COUNT_OF(list), NULL);
}

void mappings_reset_after_fork(void)
{
    has_mappings = has_regions = false;
}

bool heap_has_regions(void)
{
    return has_regions;
}
