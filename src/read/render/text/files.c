#include <math.h>

#include "read/render/text/sections.h"

/* The summary mentions unseen bytes from this share on, if they are more than the loader's. */
#define NOTABLE_SHARE 0.1
#define NOTABLE_BYTES (1 << 20)

/* Its end says most, so a path that does not fit loses its start. */
static void end_with_path(struct terminal *terminal, const char *path)
{
    int room = terminal->width - terminal->column - 2;
    const char *tail = path;
    while (*tail && terminal_text_width(tail) + (tail != path) > room)
        tail = g_utf8_next_char(tail);
    terminal_put_line(terminal, STYLE_PLAIN, "  %s%s", tail == path ? "" : "…", tail);
}

static void print_unseen(struct terminal *terminal, const struct file_study *files)
{
    if (isnan(files->kernel_read))
        terminal_put_note(terminal, STYLE_DIM,
                          "How much of the kernel's byte count was not seen is unknown for a part "
                          "of a run.");
    else
        terminal_put_note(
            terminal, STYLE_DIM,
            "Not seen: %s of the %s that the kernel counts as read, and %s of the %s written.",
            BYTES(files->unseen_read), BYTES(files->kernel_read), BYTES(files->unseen_written),
            BYTES(files->kernel_written));
}

void print_files(struct terminal *terminal, const Answer *answer, size_t limit, bool is_summary)
{
    const struct file_study *files = &answer->files;
    if (!files->is_recorded)
        return;
    PRINT_TABLE_HEADING(terminal, "Files, by time in their calls", "time", "calls", "read",
                        "written");
    FOR_FIRST(const struct file_row, row, files->found, limit) {
        PUT_TIMES(terminal, row->ms);
        terminal_put(terminal, STYLE_PLAIN, "%*.0f%*s%*s", TIME_WIDTH, row->calls, TIME_WIDTH,
                     BYTES(row->read ?: NAN), TIME_WIDTH, BYTES(row->written ?: NAN));
        end_with_path(terminal, row->path);
    }
    print_remainder(terminal, files->found->len, limit);
    if (!is_summary || !files->found->len ||
        files->unseen_read + files->unseen_written >
            fmax(NOTABLE_SHARE * (files->kernel_read + files->kernel_written), NOTABLE_BYTES))
        print_unseen(terminal, files);
    FOR_EACH(const struct file_row, row, files->uncounted) {
        g_autofree char *text = uncounted_io_text(row);
        put_warning(terminal, "%s", text);
    }
    if (is_summary || !files->missing->len)
        return;
    PRINT_TABLE_HEADING(terminal, "Looked for and not found", "calls");
    FOR_FIRST(const struct file_row, row, files->missing, limit) {
        terminal_put(terminal, STYLE_PLAIN, "%*.0f", TIME_WIDTH, row->misses);
        end_with_path(terminal, row->path);
    }
    print_remainder(terminal, files->missing->len, limit);
}
