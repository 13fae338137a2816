#include "read/answer/memory.h"

#include <math.h>

#include "common/base/order.h"
#include "read/answer/amount.h"
#include "read/answer/grouping.h"

/* Less than either is what stacks, an allocator's own upkeep and chance come to. */
#define NOTABLE_SHARE 0.2
#define NOTABLE_BYTES (16 << 20)

/* Its largest share of any measure. */
static double prominence(const struct function_memory *function, const struct memory_sums *whole)
{
    const double *own = function->own.bytes, *all = whole->bytes;
    return fmax(fmax(own[MEASURE_LIVE], own[MEASURE_PEAK]) / fmax(all[MEASURE_PEAK], 1),
                own[MEASURE_ALLOCATED] / fmax(all[MEASURE_ALLOCATED], 1));
}

static int compare_prominent_first(const void *a, const void *b, void *whole)
{
    return COMPARE(prominence(b, whole), prominence(a, whole));
}

static void add_unexplained(struct memory_use *memory, const struct profile_process *process)
{
    double bytes = process->unexplained_memory;
    if (!(bytes >
          fmax(NOTABLE_SHARE * process->peak_memory, fmax(NOTABLE_BYTES, memory->few_bytes))))
        return;
    memory->unexplained.bytes += bytes;
    memory->unexplained.resident += process->peak_memory;
    if (!memory->unexplained.processes++ || bytes > memory->unexplained.worst->unexplained_memory)
        memory->unexplained.worst = process;
}

struct memory_use memory_use_create(const struct profile *profile)
{
    struct memory_use memory = {
        array_of(struct process_peak), profile_samples_allocations(profile),
        profile_knows_allocations(profile), .sites = array_of(struct function_memory),
        .functions = profile_memory_by_function(profile, PROFILE_NONE, MEASURE_LIVE)};
    FOR_EACH(const struct profile_process, process, profile->processes) {
        memory.few_bytes = fmax(memory.few_bytes, FEWEST_SAMPLES * process->allocation_interval);
        add_unexplained(&memory, process);
        if (process->peak_memory > 0)
            g_array_append_vals(memory.peaks,
                                (&(struct process_peak){process->peak_memory, process}), 1);
    }
    LARGEST_FIRST(memory.peaks, struct process_peak, bytes);
    FOR_EACH(const struct function_memory, each, memory.functions)
        memory_sums_add(&memory.whole, &each->own);
    FOR_EACH(const struct function_memory, each, memory.functions) {
        if (prominence(each, &memory.whole) > 0)
            g_array_append_vals(memory.sites, each, 1);
    }
    g_array_sort_with_data(memory.sites, compare_prominent_first, &memory.whole);
    return memory;
}

void memory_use_clear(struct memory_use *memory)
{
    g_array_unref(memory->peaks);
    g_array_unref(memory->functions);
    g_array_unref(memory->sites);
}

bool memory_has_few_samples(const struct memory_use *memory, const struct memory_sums *sums)
{
    double most = fmax(sums->bytes[MEASURE_ALLOCATED], sums->bytes[MEASURE_PEAK]);
    return most > 0 && most < memory->few_bytes;
}
