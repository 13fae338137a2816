#include "read/answer/memory.h"

#include <math.h>

#include "common/base/order.h"
#include "read/answer/amount.h"
#include "read/answer/grouping.h"

/* Less than either is what stacks, an allocator's own upkeep and chance come to. */
#define NOTABLE_SHARE 0.2
#define NOTABLE_BYTES (16 << 20)

/* The shortest table has three rows. */
#define LAST_PLACE_OF_CHURN 2

static double held_by(const struct function_memory *site)
{
    return fmax(site->own.bytes[MEASURE_LIVE], site->own.bytes[MEASURE_PEAK]);
}

#define allocated_by(site) (site)->own.bytes[MEASURE_ALLOCATED]

DEFINE_ORDER(compare_holders_first, struct function_memory,
             COMPARE(held_by(b), held_by(a)) ?: COMPARE(allocated_by(b), allocated_by(a)))

static void order_sites(GArray *sites)
{
    g_array_sort(sites, compare_holders_first);
    const struct function_memory *all = (void *)sites->data;
    unsigned most = 0;
    for (unsigned i = 1; i < sites->len; i++)
        most = allocated_by(&all[i]) > allocated_by(&all[most]) ? i : most;
    if (most > LAST_PLACE_OF_CHURN) {
        struct function_memory churner = all[most];
        g_array_insert_val(g_array_remove_index(sites, most), LAST_PLACE_OF_CHURN, churner);
    }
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
        if (held_by(each) > 0 || allocated_by(each) > 0)
            g_array_append_vals(memory.sites, each, 1);
    }
    order_sites(memory.sites);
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
