#include "read/profile/wording.h"
#include "read/render/text/sections.h"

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
        put_warning(terminal, "An allocator of %s (%d)%s cannot be seen: %s.", process->name,
                    process->pid, more, process->unseen_heap);
    }
}

static void put_sums(struct terminal *terminal, const struct memory_sums *sums, bool is_in_doubt)
{
    static const enum measure columns[] = {MEASURE_LIVE, MEASURE_PEAK, MEASURE_ALLOCATED};
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        put_figure(terminal, STYLE_PLAIN, is_in_doubt && sums->bytes[columns[i]] > 0,
                   BYTES(sums->bytes[columns[i]]));
    terminal_put(terminal, STYLE_PLAIN, "  ");
}

static void print_allocations(struct terminal *terminal, const Answer *answer, size_t limit)
{
    static const char title[] = "Allocations, by function (sampled)";
    const struct memory_use *memory = &answer->memory;
    if (memory->is_known)
        PRINT_TABLE_HEADING(terminal, title, "at end", "at peak", "in all");
    else
        print_heading(terminal, title, NULL);
    FOR_FIRST(const struct function_memory, site, memory->sites, limit) {
        bool is_in_doubt = memory_has_few_samples(memory, &site->own);
        put_sums(terminal, &site->own, is_in_doubt);
        put_function(terminal, answer->profile, site->function);
        end_with_doubt(terminal, is_in_doubt ? FEW_SAMPLES : "");
    }
    print_remainder(terminal, memory->sites->len, limit);
    if (memory->is_known && memory->sites->len != 1) {
        put_sums(terminal, &memory->whole, false);
        terminal_put_line(terminal, STYLE_DIM,
                          memory->sites->len ? "together" : "too little for a sample");
    }
    FOR_FIRST(const struct function_memory, site, memory->sites, 1) {
        const char *name = function_name(answer->profile, site->function);
        if (heap_dump_advice(name))
            terminal_put_note(terminal, STYLE_DIM, "To see inside %s, %s.", name,
                              heap_dump_advice(name));
    }
    print_unseen(terminal, answer->profile);
    g_autofree char *unexplained = unexplained_memory_text(memory);
    if (unexplained)
        put_warning(terminal, "%s", unexplained);
}

void print_memory(struct terminal *terminal, const Answer *answer, size_t limit, bool is_summary)
{
    const GArray *peaks = answer->memory.peaks;
    if (peaks->len && !is_summary) {
        print_heading(terminal, "Peak resident memory", NULL);
        FOR_FIRST(const struct process_peak, peak, peaks, limit)
            terminal_put_line(terminal, STYLE_PLAIN, "%*s  %s (%d)", TIME_WIDTH, BYTES(peak->bytes),
                              peak->process->name, peak->process->pid);
        print_remainder(terminal, peaks->len, limit);
    }
    if (answer->memory.is_sampled)
        print_allocations(terminal, answer, limit);
    if (peaks->len && is_summary) {
        const struct process_peak *peak = (void *)peaks->data;
        terminal_end_line(terminal);
        terminal_put(terminal, STYLE_BOLD, "Memory    ");
        terminal_put_line(terminal, STYLE_PLAIN, "%s resident at most, in %s (%d)",
                          BYTES(peak->bytes), peak->process->name, peak->process->pid);
    }
}
