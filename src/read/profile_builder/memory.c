/* Each process's peak resident memory, and its sampled allocations. */
#include <math.h>

#include "common/base/keys.h"
#include "common/base/text.h"
#include "read/history_decoder/description.h"
#include "read/history_decoder/stacks.h"
#include "read/profile/allocations.h"
#include "read/profile_builder/consumers.h"

struct memory {
    struct past *past;
    GHashTable *places; /* by id: the process's index and the allocation's, plus one */
};

static void *create(struct past *past)
{
    return kept_struct(past->keeper, struct memory, past,
                       kept_table(past->keeper, key_hash, NULL, NULL, NULL));
}

static void begin(void *memory)
{
    const struct past *past = ((struct memory *)memory)->past;
    uint64_t interval = g_key_file_get_uint64(past->input->description, DESCRIPTION_GROUP,
                                              KEY_ALLOCATION_INTERVAL, NULL);
    if (!interval)
        return;
    FOR_EACH(struct profile_process, process, past->profile->processes)
        process->allocation_interval = interval;
    g_autofree char *text = text_from_bytes(interval);
    profile_add_fact(past->profile, "Recording", "Allocations", "sampled once in %s", text);
}

/* NULL unless it is in the profile. */
static struct profile_process *process_of(const struct past *past, uint32_t serial)
{
    const struct past_process *process =
        g_hash_table_lookup(past->processes, GUINT_TO_POINTER(serial));
    return process && process->index != PROFILE_NONE
               ? profile_process_at(past->profile, process->index)
               : NULL;
}

static void read_block(struct memory *memory, const struct entry_block *entry)
{
    struct past *past = memory->past;
    struct profile_process *process = process_of(past, entry->process);
    const struct past_thread *thread =
        g_hash_table_lookup(past->threads, GUINT_TO_POINTER(entry->thread));
    if (!process || past_thread_is_left_out(past, thread) || entry->start > past->end ||
        !entry->size || !entry->bytes)
        return;
    uint32_t owner = process - profile_process_at(past->profile, 0);
    uint64_t place = (uint64_t)g_hash_table_lookup(memory->places, (void *)entry->id);
    if (!place) {
        struct profile_allocation allocation = {
            .start = past_time(past, MAX(entry->start, past->begin)),
            .end = NAN,
            .bytes = entry->bytes,
            .count = (double)entry->bytes / entry->size,
            .stack = stacks_resolve(past->stacks, entry->node,
                                    entry->header.detail & STACK_TRUNCATED, ACTIVITY_RUNNING),
            .tid = thread && thread->index != PROFILE_NONE ? thread->last.tid : 0,
            .is_carried = entry->start < past->begin || entry->header.detail & BLOCK_IS_REMNANT,
        };
        process_add_allocation(process, &allocation);
        place = (uint64_t)key_from_pair(owner, process->allocations->len);
        g_hash_table_insert(memory->places, (void *)entry->id, (void *)place);
    }
    if (place >> 32 == owner && entry->end <= past->end) {
        struct profile_allocation *allocation =
            &g_array_index(process->allocations, struct profile_allocation, (uint32_t)place - 1);
        allocation->end = fmax(past_time(past, entry->end), allocation->start);
    }
}

static void read_entry(void *self, const struct entry_header *header)
{
    const struct past *past = ((struct memory *)self)->past;
    const struct entry_counter *counter = (const void *)header;
    const struct entry_heap *heap = (const void *)header;
    struct profile_process *process;
    if (header->type == ENTRY_BLOCK)
        read_block(self, (const void *)header);
    else if (header->type == ENTRY_HEAP && (process = process_of(past, heap->process)))
        process->unseen_heap = past_string(past, heap->obstacle);
    else if (header->type == ENTRY_COUNTER && header->detail == UNIT_PEAK_MEMORY &&
             isfinite(counter->level) && (process = process_of(past, counter->process)))
        process->peak_memory = fmax(process->peak_memory, counter->level);
}

/* Those that were freed before the profile begins. */
static void drop_bygones(Column *allocations)
{
    unsigned kept = 0;
    FOR_EACH(const struct profile_allocation, each, allocations) {
        if (!each->is_carried || each->end != each->start)
            g_array_index(allocations, struct profile_allocation, kept++) = *each;
    }
    allocations->len = kept;
}

static void finish(void *memory)
{
    FOR_EACH(struct profile_process, process, ((struct memory *)memory)->past->profile->processes) {
        if (process->allocations)
            drop_bygones(process->allocations);
        process_sort_allocations(process);
    }
}

const struct consumer memory_consumer = {create, .begin = begin, .read = read_entry,
                                         .finish = finish};
