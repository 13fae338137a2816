#include "program/runtime/heap/report.h"

#include "common/wire/sections.h"
#include "program/runtime/caller.h"
#include "program/runtime/heap/chooser.h"
#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/modules.h"
#include "program/runtime/thread_life.h"

_Atomic uint64_t heap_interval;

bool heap_send(enum record_type type, const void *record, size_t size, const caller_state *caller,
               uint64_t ticks)
{
    const struct link *link = link_current();
    struct thread *thread = link && caller ? thread_self() : NULL;
    if (!link || (caller && !thread))
        return false;
    if (caller)
        modules_report_new(true);
    struct draft draft;
    size_t room = caller ? stack_copy_size(thread, caller->sp) : 0;
    char *bytes =
        draft_begin(&draft, size + (caller ? sizeof(struct wire_capture) + room : 0), DROP_FACT);
    if (!bytes)
        return false;
    cpu_copy(bytes, record, size);
    if (caller)
        size += capture_write(thread, caller, (struct wire_capture *)(bytes + size), room);
    draft_commit(&draft, type, size, caller ? thread->tid : link->name.pid, ticks ?: link_ticks());
    return true;
}

void *heap_sample(void *result, const void *block, size_t size, unsigned fineness)
{
    uint64_t interval = heap_interval;
    uint64_t bytes = heap_is_sampled() ? chooser_weigh(size * fineness, interval) / fineness : 0;
    if (bytes && block)
        bytes = chooser_thin(bytes, interval / fineness ?: 1, blocks_crowding());
    if (!bytes || !block)
        return result;
    KEEP_ERRNO;
    caller_state caller;
    cpu_read_here(&caller);
    struct record_allocation record = {{0}, blocks_add(block), size, bytes};
    if (record.place == BLOCK_NONE)
        link_count_drop(DROP_FACT);
    else if (!heap_send(RECORD_ALLOCATION, &record, sizeof record, &caller, 0))
        blocks_release(record.place);
    return result;
}

void heap_settle(uint32_t place, const void *block, bool is_freed)
{
    if (place == BLOCK_NONE)
        return;
    if (!is_freed) {
        blocks_restore(place, block);
        return;
    }
    const struct link *link = link_current();
    if (link)
        report_value(RECORD_FREE, link->name.pid, place);
    blocks_release(place);
}

PASSES_ON void *heap_free_slowly(uintptr_t a, uintptr_t b, uintptr_t c, allocator_call *next,
                                 uintptr_t block)
{
    heap_settle(blocks_hide((void *)block), NULL, true);
    return next(a, b, c);
}
