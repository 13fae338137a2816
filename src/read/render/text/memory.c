#include "read/render/text/memory.h"

#include "common/base/text.h"
#include "read/profile/allocations.h"
#include "read/render/text/sections.h"

#define SUMMARY_LINES 4

void put_bytes(struct terminal *terminal, double bytes)
{
    g_autofree char *text = isnan(bytes) ? g_strdup("-") : text_from_bytes(bytes);
    terminal_put(terminal, STYLE_PLAIN, "%*s", TIME_WIDTH, text);
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct profile_process *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->peak_memory < b->peak_memory) - (a->peak_memory > b->peak_memory);
}

static GPtrArray *processes_by_peak(const struct profile *profile)
{
    GPtrArray *processes = g_ptr_array_new();
    FOR_EACH(struct profile_process, process, profile->processes) {
        if (process->peak_memory > 0)
            g_ptr_array_add(processes, process);
    }
    g_ptr_array_sort(processes, compare_largest_first);
    return processes;
}

/* One line for each reason. */
static void print_unseen(struct terminal *terminal, const struct profile *profile)
{
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    FOR_EACH(const struct profile_process, process, profile->processes) {
        if (!process->unseen_heap || !g_hash_table_add(told, (char *)process->unseen_heap))
            continue;
        unsigned others = 0;
        for (const struct profile_process *other = process + 1; other < process_end; other++)
            others += other->unseen_heap == process->unseen_heap;
        g_autofree char *more = others ? g_strdup_printf(" and %u more", others) : g_strdup("");
        g_autofree char *text =
            g_strdup_printf("The allocator of %s (%d)%s cannot be seen: %s.", process->name,
                            process->pid, more, process->unseen_heap);
        terminal_put(terminal, STYLE_YELLOW, "  ! ");
        terminal_put_paragraph(terminal, STYLE_PLAIN, text);
    }
}

static void put_sums(struct terminal *terminal, const struct memory_sums *sums)
{
    put_bytes(terminal, sums->bytes[MEASURE_LIVE]);
    put_bytes(terminal, sums->bytes[MEASURE_PEAK]);
    put_bytes(terminal, sums->bytes[MEASURE_ALLOCATED]);
    terminal_put(terminal, STYLE_PLAIN, "  ");
}

static struct memory_sums whole_of(const GArray *functions)
{
    struct memory_sums whole = {0};
    FOR_EACH(const struct function_memory, each, functions)
        memory_sums_add(&whole, &each->own);
    return whole;
}

/* Its largest share of any measure, so that a leak, a peak and churn all come to the top. */
static double prominence(const struct function_memory *function, const struct memory_sums *whole)
{
    const double *own = function->own.bytes, *all = whole->bytes;
    return fmax(fmax(own[MEASURE_LIVE], own[MEASURE_PEAK]) / fmax(all[MEASURE_PEAK], 1),
                own[MEASURE_ALLOCATED] / fmax(all[MEASURE_ALLOCATED], 1));
}

static int compare_prominent_first(const void *a, const void *b, void *whole)
{
    return (prominence(a, whole) < prominence(b, whole)) -
           (prominence(a, whole) > prominence(b, whole));
}

static void print_allocations(struct terminal *terminal, const struct profile *profile,
                              size_t limit)
{
    static const char title[] = "Allocations, by function (sampled)";
    if (!profile_samples_allocations(profile))
        return;
    if (!profile_knows_allocations(profile)) {
        print_heading(terminal, title);
        print_unseen(terminal, profile);
        return;
    }
    g_autoptr(GArray) functions = profile_memory_by_function(profile, PROFILE_NONE, MEASURE_LIVE);
    struct memory_sums whole = whole_of(functions);
    g_array_sort_with_data(functions, compare_prominent_first, &whole);
    PRINT_TABLE_HEADING(terminal, title, "at end", "at peak", "in all");
    size_t count = 0;
    FOR_EACH(const struct function_memory, each, functions) {
        if (prominence(each, &whole) <= 0 || count++ >= limit)
            continue;
        put_sums(terminal, &each->own);
        put_function(terminal, profile, each->function);
        terminal_end_line(terminal);
    }
    print_remainder(terminal, count, limit);
    if (count != 1) {
        put_sums(terminal, &whole);
        terminal_put(terminal, STYLE_DIM, count ? "together" : "too little for a sample");
        terminal_end_line(terminal);
    }
    print_unseen(terminal, profile);
}

void print_memory_summary(struct terminal *terminal, const struct profile *profile)
{
    print_allocations(terminal, profile, SUMMARY_LINES);
    g_autoptr(GPtrArray) processes = processes_by_peak(profile);
    if (!processes->len)
        return;
    const struct profile_process *largest = processes->pdata[0];
    g_autofree char *size = text_from_bytes(largest->peak_memory);
    terminal_end_line(terminal);
    terminal_put(terminal, STYLE_BOLD, "Memory    ");
    terminal_put(terminal, STYLE_PLAIN, "%s resident at most, in %s (%d)", size, largest->name,
                 largest->pid);
    terminal_end_line(terminal);
}

void print_memory(struct terminal *terminal, const struct profile *profile, size_t limit)
{
    g_autoptr(GPtrArray) processes = processes_by_peak(profile);
    if (processes->len)
        print_heading(terminal, "Peak resident memory");
    for (size_t i = 0; i < MIN(processes->len, limit); i++) {
        const struct profile_process *process = processes->pdata[i];
        put_bytes(terminal, process->peak_memory);
        terminal_put(terminal, STYLE_PLAIN, "  %s (%d)", process->name, process->pid);
        terminal_end_line(terminal);
    }
    print_remainder(terminal, processes->len, limit);
    print_allocations(terminal, profile, limit);
}

static void write_sums(yajl_gen json, const char *prefix, const struct memory_sums *sums,
                       bool is_known)
{
    static const char *const keys[MEASURE_COUNT] = {NULL, "allocated_bytes", "live_bytes",
                                                    "peak_bytes"};
    for (int measure = MEASURE_ALLOCATED; measure < MEASURE_COUNT; measure++) {
        g_autofree char *key = g_strconcat(prefix, keys[measure], NULL);
        json_put_number(json, key, is_known ? rint(sums->bytes[measure]) : NAN);
    }
}

void write_memory(yajl_gen json, const struct profile *profile)
{
    if (!profile_samples_allocations(profile)) {
        json_put_null(json, "memory");
        return;
    }
    g_autoptr(GArray) functions = profile_memory_by_function(profile, PROFILE_NONE, MEASURE_LIVE);
    struct memory_sums whole = whole_of(functions);
    json_begin_object(json, "memory");
    write_sums(json, "", &whole, profile_knows_allocations(profile));
    json_begin_array(json, "functions");
    FOR_EACH(const struct function_memory, each, functions) {
        json_begin_object(json, NULL);
        json_put_string(json, "name", profile_function_at(profile, each->function)->name);
        json_put_string(json, "library", profile_library_name(profile, each->function));
        write_sums(json, "", &each->total, true);
        write_sums(json, "own_", &each->own, true);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "unseen");
    FOR_EACH(const struct profile_process, process, profile->processes) {
        if (!process->unseen_heap)
            continue;
        json_begin_object(json, NULL);
        json_put_number(json, "pid", process->pid);
        json_put_string(json, "reason", process->unseen_heap);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}
