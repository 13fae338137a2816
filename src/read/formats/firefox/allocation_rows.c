#include "read/formats/firefox/allocation_rows.h"

#include "common/base/keys.h"
#include "read/formats/json_writer.h"
#include "read/profile/allocations.h"

Column *allocation_rows_of(const struct profile *profile, const struct profile_thread *thread)
{
    Column *rows = column_of(struct allocation_row);
    if (!thread->is_main)
        return rows;
    const struct profile_process *process = profile_process_at(profile, thread->process);
    g_autoptr(Column) changes = process_heap_changes(process);
    FOR_EACH(const struct heap_change, change, changes) {
        const struct profile_allocation *each =
            &g_array_index(process->allocations, struct profile_allocation, change->allocation);
        double count = fmax(rint(each->count * 100), 1) / 100;
        struct allocation_row row = {to_nanosecond(change->time), change->allocation + 1,
                                     -each->bytes, PROFILE_NONE, each->tid};
        if (!change->is_free) {
            row.size = each->bytes;
            row.stack = each->stack;
            row.count = each->is_carried ? -count : count;
        }
        column_append(rows, &row);
    }
    return rows;
}

void add_allocation_row(struct firefox_reader *reader, uint32_t owner,
                        const struct allocation_row *row)
{
    if (isnan(row->time) || !(fabs(row->size) < LARGEST_ADDRESS) ||
        !is_index(row->address, UINT32_MAX))
        reader_fail(reader, "an allocation lacks its time, its size or its address");
    if (reader->error)
        return;
    struct profile_process *process = profile_process_at(reader->profile, owner);
    void *key = key_from_pair(owner, row->address), *place;
    if (row->size > 0 && row->stack != PROFILE_NONE) {
        double count = fabs(row->count) < LARGEST_ADDRESS ? fabs(row->count) : 1;
        process_add_allocation(process,
                               &(struct profile_allocation){row->time, NAN, row->size, count,
                                                            row->stack, row->tid, row->count < 0});
        g_hash_table_insert(reader->live_allocations, key,
                            GUINT_TO_POINTER(process->allocations->len - 1));
    } else if (g_hash_table_steal_extended(reader->live_allocations, key, NULL, &place)) {
        struct profile_allocation *allocation = &g_array_index(
            process->allocations, struct profile_allocation, GPOINTER_TO_UINT(place));
        allocation->end = fmax(row->time, allocation->start);
    }
}
