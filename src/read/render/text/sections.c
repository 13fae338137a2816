#include "read/render/text/sections.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "read/answer/hotspots.h"
#include "read/profile/totals.h"
#include "read/profile/wording.h"

#define LIBRARIES_SHOWN 5
#define LEAST_LIBRARY_SHARE 0.01
#define UNNAMED_SHARE 0.3
#define MISSING_SHARE 0.1

struct study study_create(const struct profile *profile)
{
    struct study study = {profile, profile_stack_weights(profile),
                          .labels = process_labels(profile)};
    study.functions = hotspots_by_function(profile, study.weights);
    hotspots_sort(study.functions, offsetof(struct function_times, running.self));
    study.wait_callers = hotspots_wait_callers(profile, study.weights);
    study.waiting = waiting_create(profile);
    return study;
}

void study_clear(struct study *study)
{
    g_free(study->weights);
    g_free(study->wait_callers);
    g_array_unref(study->functions);
    g_array_unref(study->labels);
    waiting_clear(&study->waiting);
}

void print_noted_heading(struct terminal *terminal, const char *title, const char *note)
{
    terminal_end_line(terminal);
    terminal_put(terminal, STYLE_BOLD, "%s", title);
    if (note)
        terminal_put(terminal, STYLE_DIM, "  (%s)", note);
    terminal_end_line(terminal);
}

void print_heading(struct terminal *terminal, const char *title)
{
    print_noted_heading(terminal, title, NULL);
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
    if (library && !is_unnamed(name) &&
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
        g_autofree char *text = finding_text(profile, profile_finding_at(profile, i));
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
        append_time(line, " (", paused,
                    isnan(profile->meta.segment) ? "with the recording paused)"
                                                 : "paused, or in none of the segments)");
    if (profile->meta.has_states || clock_time > 0)
        append_time(line, ", ", profile->meta.has_states ? times.in[STATE_RUNNING] : clock_time,
                    "CPU");
    unsigned processes = profile->processes->len, threads = profile->threads->len;
    g_string_append_printf(line, ", %u process%s, %u thread%s", processes,
                           processes == 1 ? "" : "es", threads, threads == 1 ? "" : "s");
    if (profile->meta.engine)
        g_string_append_printf(line, ", %s engine", profile->meta.engine);
    terminal_put_paragraph(terminal, STYLE_BOLD, line->str);

    g_autofree char *filter = profile_filter_text(profile);
    if (filter)
        terminal_put_paragraph(terminal, STYLE_YELLOW, filter);
}

void print_thread_time(struct terminal *terminal, const struct profile *profile)
{
    struct state_times times = {0};
    FOR_EACH(const struct profile_thread, thread, profile->threads)
        state_times_add_thread(&times, profile, thread);
    if (!profile->meta.has_states || times.total <= 0)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    for (int state = 0; state < STATE_COUNT; state++) {
        if (times.in[state] > 0)
            append_time(line, line->len ? ", " : "Thread time: ", times.in[state],
                        thread_state_name(state));
    }
    terminal_put_paragraph(terminal, STYLE_PLAIN, line->str);
}

double running_time(const struct study *study)
{
    double total = 0;
    FOR_EACH(const struct function_times, times, study->functions)
        total += times->running.self;
    return total;
}

void print_running(struct terminal *terminal, const struct study *study, struct rows rows)
{
    double total = running_time(study);
    if (total <= 0)
        return;
    if (study->profile->meta.has_states)
        print_noted_heading(terminal, "Running, by function", "self, and with its callees");
    else
        print_noted_heading(terminal, "Not idle, by function",
                            "samples × interval: self, and with its callees");
    size_t shown = 0;
    FOR_EACH(const struct function_times, times, study->functions) {
        if (!rows_admit(rows, shown++, times->running.self / total))
            break;
        terminal_put_time(terminal, STYLE_PLAIN, times->running.self);
        terminal_put(terminal, STYLE_GREEN, " %5.1f%%", 100 * times->running.self / total);
        terminal_put_time(terminal, STYLE_PLAIN, times->running.total);
        terminal_put(terminal, STYLE_PLAIN, "  ");
        put_function(terminal, study->profile, times->function);
        terminal_end_line(terminal);
    }
}

void print_libraries(struct terminal *terminal, const struct study *study, bool only_if_unnamed)
{
    g_autoptr(GArray) libraries = hotspots_by_library(study->profile, study->functions);
    double total = running_time(study);
    g_autoptr(GString) line = g_string_new(NULL);
    const struct library_time *nameless = NULL;
    size_t shown = 0;
    FOR_EACH(const struct library_time, library, libraries) {
        if (!library->name || library->running < LEAST_LIBRARY_SHARE * total ||
            shown == LIBRARIES_SHOWN)
            continue;
        g_string_append_printf(line, "%s%s %.0f%%", shown++ ? ", " : "", library->name,
                               100 * library->running / total);
        if (!nameless && library->unnamed >= UNNAMED_SHARE * total)
            nameless = library;
    }
    if (shown > 1 && !only_if_unnamed) {
        terminal_put(terminal, STYLE_DIM, "  By library: ");
        terminal_put_paragraph(terminal, STYLE_PLAIN, line->str);
    }
    if (!nameless)
        return;
    g_string_printf(
        line, "%.0f%% is in %s without names: install its debug symbols, or set DEBUGINFOD_URLS.",
        100 * nameless->unnamed / total, nameless->name);
    terminal_put(terminal, STYLE_PLAIN, "  ");
    terminal_put_paragraph(terminal, STYLE_YELLOW, line->str);
}

static const char *remedy_for(const char *reason)
{
    static const struct {
        const char *words, *remedy;
    } remedies[] = {
        {"sampled",
         "The tasks were too brief for the sampler: a higher -F helps, with perf events."},
        {"seen", "The waits were too brief for their stacks to be read."},
        {"kernel", "Only root's perf events sample inside the kernel."},
        {"access", "Record as root, or as the user that the process runs as."},
        {"lost recorded observed", "The recorder fell behind: lower -F, or leave it a CPU."},
        {"held", "Perf events sample without a signal; 'setae doctor' says how to allow them."},
        {"perf static Go musl setuid 32-bit runtime preload timer signal seccomp",
         "Perf events can sample such a program; 'setae doctor' says what allows them."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(remedies); i++) {
        if (name_has_any(reason, remedies[i].words))
            return remedies[i].remedy;
    }
    return "'setae doctor' says what this machine allows.";
}

/* The reason with most of the running, or the waiting, time that has no stack. */
static const char *leading_reason(const struct study *study, bool is_running)
{
    const struct profile *profile = study->profile;
    g_autofree double *times = g_new0(double, profile->functions->len + 1);
    const char *leader = "";
    double most = 0;
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (study->weights[stack] == 0 ||
            (profile_stack_state(profile, stack) == STATE_RUNNING) != is_running)
            continue;
        uint32_t reason = stack, root = stack;
        for (; profile_stack_at(profile, root)->parent != PROFILE_NONE;
             root = profile_stack_at(profile, root)->parent)
            reason = root;
        double *time = &times[profile_leaf_frame(profile, reason)->function];
        if (g_str_equal(profile_leaf_function(profile, root)->name, FRAME_NO_STACK) &&
            (*time += study->weights[stack]) > most) {
            most = *time;
            leader = profile_leaf_function(profile, reason)->name;
        }
    }
    return leader;
}

static void explain_missing_stacks(struct terminal *terminal, const struct study *study,
                                   const struct coverage *coverage)
{
    /* The little CPU time of a program that mostly sleeps is not worth advice. */
    double wall = profile_lifetime(study->profile, NAN, NAN);
    bool is_running =
        coverage->running.missing >= MISSING_SHARE * fmax(coverage->running.total, wall / 10);
    const struct stack_quality *quality = is_running ? &coverage->running : &coverage->waiting;
    if (quality->missing <= 0 ||
        (!is_running &&
         quality->missing < MISSING_SHARE * (quality->total + coverage->running.total)))
        return;
    const char *reason = leading_reason(study, is_running);
    g_autofree char *text =
        g_strdup_printf("Most of the %s time without a stack is %s. %s",
                        is_running ? "running" : "waiting", reason, remedy_for(reason));
    terminal_put(terminal, STYLE_PLAIN, "  ");
    terminal_put_paragraph(terminal, STYLE_YELLOW, text);
}

void print_coverage(struct terminal *terminal, const struct study *study)
{
    const struct profile *profile = study->profile;
    const struct profile_meta *meta = &profile->meta;
    if (!meta->has_states)
        return;
    struct coverage coverage = profile_coverage(profile, study->weights);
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
    explain_missing_stacks(terminal, study, &coverage);
}
