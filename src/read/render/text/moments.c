/* What happened at particular times: stalls, gaps between samples, and markers. */
#include <math.h>

#include "read/render/text/sections.h"

#define STALL_FRAMES 4
#define WIDEST_FRAME 40

/* As many of the innermost frames as fit, the outermost of them first. */
static void put_stack(struct terminal *terminal, const struct profile *profile, uint32_t stack)
{
    const char *names[STALL_FRAMES];
    int count = 0, room = terminal->width - terminal->column;
    for (; stack != PROFILE_NONE && count < STALL_FRAMES; stack = visible_caller(profile, stack)) {
        names[count] = profile_leaf_function(profile, stack)->name;
        room -= MIN(terminal_text_width(names[count]), WIDEST_FRAME) + 3;
        if (count && room < 0)
            break;
        if (g_str_equal(names[count++], "main"))
            break;
    }
    while (count--) {
        put_cut(terminal, STYLE_PLAIN, WIDEST_FRAME, names[count]);
        terminal_put(terminal, STYLE_DIM, "%s", count ? " → " : "");
    }
}

void print_stalls(struct terminal *terminal, const Answer *answer, struct rows rows)
{
    const struct profile *profile = answer->profile;
    size_t shown = 0;
    FOR_EACH(const struct stall, stall, answer->stalls) {
        if (shown == rows.limit || stall->length.ms < rows.least_share * answer->tasks.wall)
            break;
        if (!shown++)
            print_heading(terminal, "Stalls", NULL);
        g_autofree char *label = thread_label(profile, answer->labels, stall->thread);
        double start = stall->start - profile->meta.start + profile->meta.skipped;
        PUT_TIMES(terminal, stall->length.ms);
        put_state(terminal, stall->state, thread_state_name(stall->state));
        put_stack(terminal, profile, stall->stack);
        end_with_doubt(terminal, doubt_words(&stall->length, profile).text);
        terminal_put(terminal, STYLE_PLAIN, "%*s-t %d --from %.3fs --to %.3fs", TIME_WIDTH + 2, "",
                     stall->thread->tid, fmax(floor(start), 0) / 1e3,
                     ceil(start + stall->length.ms) / 1e3);
        terminal_put_line(terminal, STYLE_DIM, "  usually %s in %s", TIME(stall->usual), label);
    }
}

void print_gaps(struct terminal *terminal, const Answer *answer, size_t limit)
{
    const struct profile *profile = answer->profile;
    if (!answer->gaps->len)
        return;
    PRINT_TABLE_HEADING(terminal, "Gaps between samples", "length", "CPU used", "at");
    FOR_FIRST(const struct sample_gap, gap, answer->gaps, limit) {
        PUT_TIMES(terminal, gap->length, gap->cpu, gap->start - profile->meta.start);
        terminal_put(terminal, STYLE_PLAIN, "  %s (%d)", gap->thread->name, gap->thread->tid);
        terminal_put_line(terminal, STYLE_DIM, "  %s",
                          profile_process_at(profile, gap->thread->process)->name);
    }
    print_remainder(terminal, answer->gaps->len, limit);
    terminal_put_note(terminal, STYLE_DIM,
                      "With CPU use near its length, the thread ran and the sampler did not. "
                      "With little, the file cannot tell sleep from starvation.");
}

void print_markers(struct terminal *terminal, const Answer *answer, size_t limit, bool is_brief)
{
    /* Other sections say more of what Setae's own markers show. */
    static const char *const own[] = {"Wait", "Disk wait", "Starved",  "Throttled", "Stopped",
                                      "Exec", "Exit",      "Priority", NULL};
    size_t count = 0;
    FOR_EACH(const struct marker_statistics, row, answer->markers) {
        if ((is_brief && answer->profile->meta.has_states && g_strv_contains(own, row->name)) ||
            count++ >= limit)
            continue;
        if (count == 1)
            PRINT_TABLE_HEADING(terminal, "Markers", "count", "total", "median", "p90", "p99",
                                "longest");
        terminal_put(terminal, STYLE_PLAIN, "%*zu", TIME_WIDTH, row->count);
        PUT_TIMES(terminal, row->total, row->median, row->p90, row->p99, row->longest);
        terminal_put_line(terminal, STYLE_PLAIN, "  %s", row->name);
    }
    print_remainder(terminal, count, limit);
}
