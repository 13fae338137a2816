/* What is said of the whole recording. */
#include <math.h>

#include "read/profile/wording.h"
#include "read/render/text/sections.h"

void print_overview(struct terminal *terminal, const Answer *answer)
{
    const struct profile *profile = answer->profile;
    const struct tasks *tasks = &answer->tasks;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s wall", TIME(tasks->wall));
    if (tasks->paused > 0)
        g_string_append_printf(line, " (%s %s)", TIME(tasks->paused),
                               isnan(profile->meta.segment) ? "with the recording paused"
                                                            : "paused, or in none of the segments");
    if (profile->meta.has_states || tasks->all.cpu > 0)
        g_string_append_printf(line, ", %s CPU", TIME(tasks->all.cpu));
    unsigned processes = profile->processes->len, threads = profile->threads->len;
    g_string_append_printf(line, ", %u process%s, %u thread%s", processes,
                           processes == 1 ? "" : "es", threads, threads == 1 ? "" : "s");
    if (profile->meta.engine)
        g_string_append_printf(line, ", %s engine", profile->meta.engine);
    terminal_put_paragraph(terminal, STYLE_BOLD, "%s", line->str);

    g_autofree char *filter = profile_filter_text(profile);
    if (filter)
        terminal_put_paragraph(terminal, STYLE_YELLOW, "%s", filter);
}

static void print_busy_cpus(struct terminal *terminal, const double cpus[BUSY_BINS])
{
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double most = 0, sum = 0;
    for (int bin = 0; bin < BUSY_BINS; bin++) {
        most = fmax(most, cpus[bin]);
        sum += cpus[bin];
    }
    if (most < 0.01)
        return;
    double top = fmax(ceil(most - 0.05), 1);
    terminal_put(terminal, STYLE_PLAIN, "Busy CPUs: %.1f ", sum / BUSY_BINS);
    for (int bin = 0; bin < BUSY_BINS; bin++)
        terminal_put(terminal, STYLE_GREEN, "%s", bars[lround(8 * fmin(cpus[bin] / top, 1))]);
    terminal_put_line(terminal, STYLE_DIM, " 0 to %.0f", top);
}

void print_thread_time(struct terminal *terminal, const Answer *answer)
{
    const struct state_times *times = &answer->tasks.all.states;
    if (!answer->profile->meta.has_states || times->total <= 0)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    for (int state = 0; state < STATE_COUNT; state++) {
        if (times->in[state] > 0)
            g_string_append_printf(line, "%s%s %s", line->len ? ", " : "", TIME(times->in[state]),
                                   thread_state_name(state));
    }
    terminal_put_paragraph(terminal, STYLE_PLAIN, "Thread time: %s", line->str);
    if (answer->profile->threads->len > 1)
        print_busy_cpus(terminal, answer->tasks.busy_cpus);
}

void print_findings(struct terminal *terminal, const Answer *answer, size_t limit)
{
    const GArray *findings = answer->profile->findings;
    if (findings->len)
        print_heading(terminal, "Findings", NULL);
    FOR_FIRST(const struct profile_finding, finding, findings, limit) {
        g_autofree char *text = finding_text(answer->profile, finding);
        terminal_put(terminal, STYLE_RED, "  ! ");
        terminal_put_paragraph(terminal, STYLE_PLAIN, "%s", text);
    }
    print_remainder(terminal, findings->len, limit);
}

/* In brief, those that describe the machine and the options are left out. */
void print_facts(struct terminal *terminal, const Answer *answer, bool is_brief)
{
    const char *section = NULL;
    FOR_EACH(const struct profile_fact, fact, answer->profile->facts) {
        bool is_routine =
            g_str_equal(fact->section, "Machine") ||
            (g_str_equal(fact->section, "Recording") && !g_str_equal(fact->label, "Whole from"));
        if (g_str_equal(fact->section, SECTION_FILTER) || (is_brief && is_routine))
            continue;
        if (fact->section != section)
            print_heading(terminal, section = fact->section, NULL);
        terminal_put(terminal, STYLE_DIM, "  %s: ", fact->label);
        terminal_put_paragraph(terminal, STYLE_PLAIN, "%s", fact->value);
    }
}

/* docs/gaps.md lists the reasons. The first row that fits counts. */
static const char *remedy_for(const struct profile_meta *meta, const char *reason)
{
    bool has_perf = g_strcmp0(meta->engine, "perf") == 0;
    const struct {
        bool applies;
        const char *reasons, *remedy;
    } remedies[] = {
        {has_perf, "[not sampled]", "The tasks were too brief for the sampler: a higher -F helps."},
        {true, "[wait not seen]", "The waits were too brief for their stacks to be read."},
        {true, "[not started yet]", "New threads were waiting for their first turn on a CPU."},
        {true, "[unreadable]", "The threads had ended or moved on before they could be read."},
        {has_perf && !meta->is_by_root, "[kernel]",
         "Only root's perf events sample inside the kernel."},
        {true, "[kernel]",
         has_perf ? "The tasks were exiting, or Setae lacked the capability PERFMON."
                  : "The tasks were exiting."},
        {!meta->is_by_root, "[access denied] [out of reach of perf events]",
         "Record as root, or as the user that the process runs as."},
        {true, "[access denied]",
         "Setae needs the capability SYS_PTRACE: with Docker, --cap-add SYS_PTRACE."},
        {true, "[out of reach of perf events]",
         "A setuid program changed its user, or the kernel's records were lost."},
        {true, "[records lost] [not recorded] [not observed]",
         "The recorder fell behind: lower -F, or leave it a CPU."},
        {has_perf, "[sample held back] [in step with the tick]",
         "Script frames need the timer; with --native-only, perf events sample every thread."},
        {has_perf, "[being loaded]",
         "The timer had not started, and perf events took too few samples."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(remedies); i++) {
        if (remedies[i].applies && strstr(remedies[i].reasons, reason))
            return remedies[i].remedy;
    }
    return meta->is_timer_chosen
               ? "Perf events can sample such time: leave out --engine timer."
               : "Perf events can sample such time; 'setae doctor' says what allows them.";
}

void print_coverage(struct terminal *terminal, const Answer *answer)
{
    const struct profile_meta *meta = &answer->profile->meta;
    if (!meta->has_states)
        return;
    g_autofree char *running = stack_quality_text(&answer->coverage.running);
    g_autofree char *waiting = stack_quality_text(&answer->coverage.waiting);
    g_autoptr(GString) dropped = g_string_new(NULL);
    if (meta->dropped_records > 0)
        g_string_append_printf(dropped, "; %.0f records dropped", meta->dropped_records);
    if (meta->dropped_markers > 0)
        g_string_append_printf(dropped, "; %.0f markers dropped", meta->dropped_markers);
    terminal_end_line(terminal);
    terminal_put(terminal, STYLE_BOLD, "Coverage  ");
    terminal_put_paragraph(terminal, STYLE_PLAIN, "running time: %s; waiting time: %s%s", running,
                           waiting, dropped->str);
    const struct missing_stacks *missing = &answer->missing;
    if (missing->reason)
        terminal_put_note(terminal, STYLE_YELLOW, "Most of the %s time without a stack is %s. %s",
                          missing->is_running ? "running" : "waiting", missing->reason,
                          remedy_for(meta, missing->reason));
}
