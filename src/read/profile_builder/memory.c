/* Each process's peak resident memory, its sampled allocations, and what they leave unexplained. */
#include <math.h>

#include "common/base/keys.h"
#include "common/base/text.h"
#include "read/history_decoder/description.h"
#include "read/history_decoder/stacks.h"
#include "read/profile/allocations.h"
#include "read/profile_builder/consumers.h"
#include "read/profile_builder/regions.h"

/* The highest levels of a process's resident memory, and of the parts that it did not allocate. */
struct levels {
    double resident, files, inherited;
    double largest_region;
    const char *region_name;
};

struct memory {
    struct past *past;
    GHashTable *places;    /* by id: the process's index and the allocation's, plus one */
    GHashTable *owners;    /* by a mapping's stack and kind: what region_stack() gave, plus two */
    struct levels *levels; /* by process */
};

static void *create(struct past *past)
{
    return kept_struct(past->keeper, struct memory, past,
                       kept_table(past->keeper, key_hash, NULL, NULL, NULL),
                       kept_table(past->keeper, key_hash, NULL, NULL, NULL));
}

static void begin(void *self)
{
    struct memory *memory = self;
    const struct past *past = memory->past;
    memory->levels =
        keep(past->keeper, g_new0(struct levels, past->profile->processes->len), g_free);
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

/* Puts a mapping under the name of the allocator or collector that manages it, if one does. */
static void name_region(struct memory *memory, struct profile_process *process,
                        struct profile_allocation *mapping, bool is_region)
{
    struct profile *profile = memory->past->profile;
    void *key = key_from_pair(mapping->stack, is_region);
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(memory->owners, key));
    uint32_t stack = known ? known - 2 : region_stack(profile, mapping->stack, is_region);
    g_hash_table_insert(memory->owners, key, GUINT_TO_POINTER(stack + 2));
    if (stack == PROFILE_NONE)
        return;
    mapping->stack = stack;
    mapping->count = 1;
    struct levels *levels = &memory->levels[process - profile_process_at(profile, 0)];
    if (mapping->bytes > levels->largest_region) {
        levels->largest_region = mapping->bytes;
        levels->region_name = profile_leaf_function(profile, stack)->name;
    }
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
        if (entry->header.detail & BLOCK_IS_MAPPING)
            name_region(memory, process, &allocation, entry->header.detail & BLOCK_IS_REGION);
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

static void read_level(struct memory *memory, struct profile_process *process,
                       const struct entry_counter *counter)
{
    const char *name = past_string(memory->past, counter->name) ?: "";
    struct levels *levels = &memory->levels[process - profile_process_at(memory->past->profile, 0)];
    double *level = g_str_equal(name, COUNTER_NAME_RESIDENT)          ? &levels->resident
                    : counter->header.detail != UNIT_PEAK_MEMORY      ? NULL
                    : g_str_equal(name, FIGURE_NAME_FILE_MEMORY)      ? &levels->files
                    : g_str_equal(name, FIGURE_NAME_INHERITED_MEMORY) ? &levels->inherited
                                                                      : &process->peak_memory;
    if (level)
        *level = fmax(*level, counter->level);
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
    else if (header->type == ENTRY_COUNTER && isfinite(counter->level) &&
             (process = process_of(past, counter->process)))
        read_level(self, process, counter);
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

static void add_up(const struct past *past, struct profile_process *process,
                   const struct levels *levels)
{
    /* The kernel's high-water mark may date from a time that is not in the profile. */
    bool is_whole = past->begin == past->origin || process->start > past->profile->meta.start;
    double resident = is_whole ? process->peak_memory : levels->resident;
    process->unexplained_memory =
        fmax(resident - levels->files - levels->inherited - process_peak_bytes(process), 0);
    if (levels->region_name && !process->unseen_heap) {
        g_autofree char *reason = g_strdup_printf(
            "%s is measured as a whole, and not by who fills it", levels->region_name);
        process->unseen_heap = profile_intern(past->profile, reason);
    }
}

static void finish(void *self)
{
    const struct memory *memory = self;
    const struct profile *profile = memory->past->profile;
    FOR_EACH(struct profile_process, process, profile->processes) {
        if (process->allocations)
            drop_bygones(process->allocations);
        process_sort_allocations(process);
        if (process->allocation_interval > 0)
            add_up(memory->past, process,
                   &memory->levels[process - profile_process_at(profile, 0)]);
    }
}

const struct consumer memory_consumer = {create, .begin = begin, .read = read_entry,
                                         .finish = finish};
