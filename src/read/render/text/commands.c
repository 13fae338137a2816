/* The longest targets, or the whole command lines of the processes that a filter chose. */
#include <math.h>

#include "read/render/text/sections.h"

/* With fewer processes, their table shows each. */
#define FEWEST_PROCESSES 8

struct command_line {
    const struct profile_process *process;
    double lifetime;
};

void print_command_lines(struct terminal *terminal, const Answer *answer, size_t limit)
{
    g_autoptr(GArray) lines = array_of(struct command_line);
    FOR_EACH(const struct profile_process, process, answer->profile->processes) {
        double lifetime = profile_lifetime(answer->profile, process->start, process->end);
        g_array_append_vals(lines, &(struct command_line){process, lifetime}, !!process->command);
    }
    if (lines->len)
        print_heading(terminal, "Longest commands", NULL);
    LARGEST_FIRST(lines, struct command_line, lifetime);
    FOR_FIRST(const struct command_line, line, lines, limit) {
        PUT_TIMES(terminal, line->lifetime);
        terminal_put(terminal, STYLE_DIM, "  %7s  ", line->process->id);
        terminal_put_paragraph(terminal, STYLE_PLAIN, "%s", line->process->command);
    }
    print_remainder(terminal, lines->len, limit);
}

void print_targets(struct terminal *terminal, const Answer *answer, struct rows rows)
{
    const struct profile *profile = answer->profile;
    if (profile->processes->len < FEWEST_PROCESSES || answer->tasks.targets->len < 2)
        return;
    size_t shown = 0;
    FOR_EACH(const struct target_time, row, answer->tasks.targets) {
        const struct profile_process *process = profile_process_at(profile, row->target->process);
        /* The length of what outlived the recording, such as a server, tells nothing. */
        if (isnan(process->end) || shown == rows.limit ||
            (!answer->targets.is_build && row->lifetime < rows.least_share * answer->tasks.wall))
            continue;
        if (!shown++)
            PRINT_TABLE_HEADING(terminal, "Longest commands, each with all that it started", "wall",
                                "CPU", "pid");
        PUT_TIMES(terminal, row->lifetime, row->cpu);
        put_figure(terminal, STYLE_DIM, false, profile_process_at(profile, row->target->namer)->id);
        terminal_put(terminal, STYLE_PLAIN, "  %s", row->target->name);
        if (row->processes > 1)
            terminal_put(terminal, STYLE_DIM, "  %u processes", row->processes);
        terminal_end_line(terminal);
    }
}
