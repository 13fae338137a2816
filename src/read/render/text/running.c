#include "read/profile/scripts.h"
#include "read/render/text/sections.h"

#define LIBRARIES_SHOWN 5
#define LEAST_LIBRARY_SHARE 0.01
#define NOTABLE_OWN_SHARE 0.05
#define UNNAMED_SHARE 0.3
/* A function that runs for this long has been optimized, and from this share it is worth a word. */
#define HOT_MS 100
#define LEADING_SHARE 0.2
#define NO_INLINING "--no-turbo-inlining --no-maglev-inlining"

static void print_inlining(struct terminal *terminal, const Answer *answer,
                           const struct function_times *top)
{
    const struct profile *profile = answer->profile;
    const char *file = profile_function_at(profile, top->function)->file;
    if (top->running.ms < MAX(HOT_MS, LEADING_SHARE * answer->running) || !file ||
        g_str_has_prefix(file, "wasm:") || !profile->meta.has_states ||
        strstr(profile->meta.command ?: "", "--no-turbo-inlining"))
        return;
    FOR_EACH(const struct profile_frame, frame, profile->frames) {
        if (frame->function != top->function)
            continue;
        if (frame_language(profile, frame) == LANGUAGE_JAVASCRIPT)
            terminal_put_note(terminal, STYLE_DIM,
                              "Self time includes inlined calls; node " NO_INLINING
                              " separates them.");
        return;
    }
}

void print_running(struct terminal *terminal, const Answer *answer, struct rows rows)
{
    const struct profile *profile = answer->profile;
    if (answer->running <= 0)
        return;
    if (profile->meta.has_states)
        print_heading(terminal, "Running, by function", "self, and with its callees");
    else
        print_heading(terminal, "Not idle, by function",
                      "samples × interval: self, and with its callees");
    size_t shown = 0;
    FOR_EACH(const struct function_times, times, answer->functions) {
        if (is_setaes_work(profile, times->function) ||
            !rows_admit(rows, shown++, times->running.ms / answer->running))
            break;
        put_amount(terminal, profile, &times->running);
        terminal_put(terminal, STYLE_GREEN, " %5.1f%%", 100 * times->running.ms / answer->running);
        PUT_TIMES(terminal, times->running_total);
        terminal_put(terminal, STYLE_PLAIN, "  ");
        put_function(terminal, profile, times->function);
        end_with_doubt(terminal, doubt_words(&times->running, profile).text);
    }
    FOR_FIRST(const struct function_times, top, answer->functions, 1)
        print_inlining(terminal, answer, top);
    FOR_EACH(const struct function_times, times, answer->functions) {
        if (times->running.ms >= NOTABLE_OWN_SHARE * answer->running &&
            is_setaes_work(profile, times->function))
            terminal_put_note(terminal, STYLE_DIM, "Set apart: %s (%.0f%%) of Setae's own work.",
                              TIME(times->running.ms), 100 * times->running.ms / answer->running);
    }
}

/* A line under that table, and one on debug symbols if unnamed code leads. */
void print_libraries(struct terminal *terminal, const Answer *answer, bool only_if_unnamed)
{
    g_autoptr(GString) line = g_string_new(NULL);
    const struct library_time *nameless = NULL;
    size_t shown = 0;
    FOR_EACH(const struct library_time, library, answer->libraries) {
        double share = library->running / answer->running;
        if (!library->name || share < LEAST_LIBRARY_SHARE || shown == LIBRARIES_SHOWN)
            continue;
        g_string_append_printf(line, "%s%s %.0f%%", shown++ ? ", " : "", library->name,
                               100 * share);
        /* No debug symbols would name the kernel's code, and `record` has said what would. */
        bool is_kernels = g_str_equal(library->name, "kernel");
        if (!nameless && !is_kernels && library->unnamed >= UNNAMED_SHARE * answer->running)
            nameless = library;
    }
    if (shown > 1 && !only_if_unnamed) {
        terminal_put(terminal, STYLE_DIM, "  By library: ");
        terminal_put_paragraph(terminal, STYLE_PLAIN, "%s", line->str);
    }
    if (nameless)
        terminal_put_note(terminal, STYLE_YELLOW, "%.0f%% is in %s without names: %s.",
                          100 * nameless->unnamed / answer->running, nameless->name,
                          g_str_equal(nameless->name, JIT_LIBRARY)
                              ? "have its compiler write a perf map or a jitdump"
                              : "install its debug symbols, or set DEBUGINFOD_URLS");
}
