#include "read/analysis/sections.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "read/analysis/hotspots.h"
#include "read/profile/totals.h"

void print_heading(struct terminal *terminal, const char *title)
{
    terminal_end_line(terminal);
    terminal_put(terminal, STYLE_BOLD, "%s", title);
    terminal_end_line(terminal);
}

void print_table_heading(struct terminal *terminal, const char *title, const char *const *columns)
{
    print_heading(terminal, title);
    for (; *columns; columns++)
        terminal_put(terminal, STYLE_DIM, "%*s", TIME_WIDTH, *columns);
    terminal_end_line(terminal);
}

void put_times(struct terminal *terminal, const double *times, size_t count)
{
    for (size_t i = 0; i < count; i++)
        terminal_put_time(terminal, STYLE_PLAIN, times[i]);
}

void print_remainder(struct terminal *terminal, size_t count, size_t limit)
{
    if (count <= limit)
        return;
    terminal_put(terminal, STYLE_DIM, "  … and %zu more", count - limit);
    terminal_end_line(terminal);
}

void put_name_and_library(struct terminal *terminal, const char *name, const char *library)
{
    terminal_put(terminal, STYLE_PLAIN, "%s", name);
    /* A function without a name is called after its library already. */
    bool is_repeated = library && g_str_has_prefix(name, library) &&
                       g_str_has_prefix(name + strlen(library), "+0x");
    if (library && !is_repeated &&
        terminal->column + 2 + terminal_text_width(library) <= terminal->width)
        terminal_put(terminal, STYLE_DIM, "  %s", library);
}

void put_function(struct terminal *terminal, const struct profile *profile, uint32_t function)
{
    put_name_and_library(terminal, profile_function_at(profile, function)->name,
                         profile_library_name(profile, function));
}

enum style state_style(enum thread_state state)
{
    static const enum style styles[STATE_COUNT] = {
        [STATE_RUNNING] = STYLE_GREEN,  [STATE_BLOCKED] = STYLE_BLUE,
        [STATE_STARVED] = STYLE_RED,    [STATE_THROTTLED] = STYLE_MAGENTA,
        [STATE_STOPPED] = STYLE_YELLOW, [STATE_UNKNOWN] = STYLE_DIM,
    };
    return styles[state];
}

void print_findings(struct terminal *terminal, const struct profile *profile, size_t limit)
{
    if (!profile->findings->len)
        return;
    print_heading(terminal, "Findings");
    for (size_t i = 0; i < MIN(profile->findings->len, limit); i++) {
        const char *text = g_array_index(profile->findings, struct profile_finding, i).text;
        terminal_put(terminal, STYLE_RED, "  ! ");
        terminal_put_paragraph(terminal, STYLE_PLAIN, text ? text : "");
    }
    print_remainder(terminal, profile->findings->len, limit);
}

static void append_time(GString *line, const char *before, double milliseconds, const char *after)
{
    g_autofree char *time = text_from_milliseconds(milliseconds);
    g_string_append_printf(line, "%s%s %s", before, time, after);
}

static double paused_time(const struct profile *profile)
{
    double total = 0;
    FOR_EACH(const struct profile_range, pause, profile->pauses)
        total += profile_lifetime(profile, pause->start, pause->end);
    return total;
}

void print_overview(struct terminal *terminal, const struct profile *profile)
{
    struct state_times times = {0};
    double clock_time = 0;
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        state_times_add_thread(&times, profile, thread);
        clock_time += fmax(thread_cpu_time(thread), 0);
    }
    g_autoptr(GString) line = g_string_new(NULL);
    append_time(line, "", profile_lifetime(profile, NAN, NAN), "wall");
    double paused = profile->meta.has_states ? paused_time(profile) : 0;
    if (paused > 0)
        append_time(line, " (", paused, "with the recording paused)");
    if (profile->meta.has_states || clock_time > 0)
        append_time(line, ", ", profile->meta.has_states ? times.in[STATE_RUNNING] : clock_time,
                    "CPU");
    unsigned processes = profile->processes->len, threads = profile->threads->len;
    g_string_append_printf(line, ", %u process%s, %u thread%s", processes,
                           processes == 1 ? "" : "es", threads, threads == 1 ? "" : "s");
    if (profile->meta.engine)
        g_string_append_printf(line, ", %s engine", profile->meta.engine);
    terminal_put_paragraph(terminal, STYLE_BOLD, line->str);
    if (!profile->meta.has_states || times.total <= 0)
        return;

    g_string_truncate(line, 0);
    for (int state = 0; state < STATE_COUNT; state++) {
        if (times.in[state] > 0)
            append_time(line, line->len ? ", " : "Thread time: ", times.in[state],
                        thread_state_name(state));
    }
    terminal_put_paragraph(terminal, STYLE_PLAIN, line->str);
}

void print_running(struct terminal *terminal, const struct profile *profile, GArray *functions,
                   size_t limit)
{
    hotspots_sort(functions, offsetof(struct function_times, running.self));
    double total = 0;
    FOR_EACH(const struct function_times, times, functions)
        total += times->running.self;
    if (total <= 0)
        return;
    print_heading(terminal, profile->meta.has_states
                                ? "Running, by function"
                                : "Not idle, by function (samples × interval)");
    terminal_put(terminal, STYLE_DIM, "%*s%7s%*s", TIME_WIDTH, "self", "", TIME_WIDTH, "total");
    terminal_end_line(terminal);
    for (size_t i = 0; i < MIN(functions->len, limit); i++) {
        const struct function_times *times = &g_array_index(functions, struct function_times, i);
        if (times->running.self <= 0)
            break;
        terminal_put_time(terminal, STYLE_PLAIN, times->running.self);
        terminal_put(terminal, STYLE_GREEN, " %5.1f%%", 100 * times->running.self / total);
        terminal_put_time(terminal, STYLE_PLAIN, times->running.total);
        terminal_put(terminal, STYLE_PLAIN, "  ");
        put_function(terminal, profile, times->function);
        terminal_end_line(terminal);
    }
}

void print_waits(struct terminal *terminal, const struct profile *profile,
                 const double *stack_weights, const GArray *functions, size_t limit)
{
    g_autofree double *totals = g_new0(double, profile->functions->len + 1);
    FOR_EACH(const struct function_times, times, functions)
        totals[times->function] = times->waiting.total;
    g_autoptr(GArray) sites = hotspots_by_wait(profile, stack_weights);
    if (sites->len)
        PRINT_TABLE_HEADING(terminal, "Waiting, by caller", "self", "total");
    for (size_t i = 0; i < MIN(sites->len, limit); i++) {
        const struct wait_site *site = &g_array_index(sites, struct wait_site, i);
        PUT_TIMES(terminal, site->time, totals[site->caller]);
        terminal_put(terminal, state_style(site->state), "  %-9s  ",
                     profile_state_name(profile, site->state));
        if (site->call == PROFILE_NONE) {
            put_function(terminal, profile, site->caller);
        } else {
            /* A long caller must leave room for the call, which says what kind of wait it is. */
            const char *caller = profile_function_at(profile, site->caller)->name;
            const char *call = profile_function_at(profile, site->call)->name;
            int room = terminal->width - terminal->column - 3;
            int width =
                MIN(terminal_text_width(caller), MAX(room - terminal_text_width(call), room / 2));
            terminal_put_cell(terminal, STYLE_PLAIN, width, caller);
            terminal_put(terminal, STYLE_DIM, " → %s", call);
        }
        terminal_end_line(terminal);
    }
}

void print_coverage(struct terminal *terminal, const struct profile *profile,
                    const double *stack_weights)
{
    const struct profile_meta *meta = &profile->meta;
    if (!meta->has_states)
        return;
    struct coverage coverage = profile_coverage(profile, stack_weights);
    g_autofree char *running = stack_quality_text(&coverage.running);
    g_autofree char *waiting = stack_quality_text(&coverage.waiting);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "running time: %s; waiting time: %s", running, waiting);
    if (meta->dropped_records > 0)
        g_string_append_printf(line, "; %.0f records dropped", meta->dropped_records);
    if (meta->dropped_markers > 0)
        g_string_append_printf(line, "; %.0f markers dropped", meta->dropped_markers);
    terminal_end_line(terminal);
    terminal_put(terminal, STYLE_BOLD, "Coverage  ");
    terminal_put_paragraph(terminal, STYLE_PLAIN, line->str);
}
