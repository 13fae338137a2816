#include "read/render/text/files.h"

#include "common/base/text.h"
#include "read/profile/files.h"
#include "read/render/text/memory.h"
#include "read/render/text/sections.h"

#define SUMMARY_LINES 3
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
    terminal_put(terminal, STYLE_PLAIN, "  %s%s", tail == path ? "" : "…", tail);
    terminal_end_line(terminal);
}

static void print_found(struct terminal *terminal, const GArray *files, size_t limit)
{
    PRINT_TABLE_HEADING(terminal, "Files, by time in their calls", "time", "calls", "read",
                        "written");
    for (size_t i = 0; i < MIN(files->len, limit); i++) {
        const struct file_row *row = &g_array_index(files, struct file_row, i);
        PUT_TIMES(terminal, row->ms);
        terminal_put(terminal, STYLE_PLAIN, "%*.0f", TIME_WIDTH, row->calls);
        put_bytes(terminal, row->read ?: NAN);
        put_bytes(terminal, row->written ?: NAN);
        end_with_path(terminal, row->path);
    }
    print_remainder(terminal, files->len, limit);
}

static void print_unseen(struct terminal *terminal, const struct file_study *study)
{
    g_autofree char *read = text_from_bytes(study->unseen_read);
    g_autofree char *written = text_from_bytes(study->unseen_written);
    g_autofree char *all_read = text_from_bytes(study->kernel_read);
    g_autofree char *all_written = text_from_bytes(study->kernel_written);
    g_autofree char *text = isnan(study->kernel_read)
                                ? g_strdup("How much of the kernel's byte count was not seen is "
                                           "unknown for a part of a run.")
                                : g_strdup_printf("Not seen: %s of the %s that the kernel counts "
                                                  "as read, and %s of the %s written.",
                                                  read, all_read, written, all_written);
    terminal_put(terminal, STYLE_PLAIN, "  ");
    terminal_put_paragraph(terminal, STYLE_DIM, text);
}

void print_files_summary(struct terminal *terminal, const struct profile *profile)
{
    g_auto(FileStudy) study = file_study_create(profile);
    if (!study.is_recorded)
        return;
    print_found(terminal, study.found, SUMMARY_LINES);
    if (!study.found->len ||
        study.unseen_read + study.unseen_written >
            fmax(NOTABLE_SHARE * (study.kernel_read + study.kernel_written), NOTABLE_BYTES))
        print_unseen(terminal, &study);
}

void print_files(struct terminal *terminal, const struct profile *profile, size_t limit)
{
    g_auto(FileStudy) study = file_study_create(profile);
    if (!study.is_recorded)
        return;
    print_found(terminal, study.found, limit);
    print_unseen(terminal, &study);
    if (study.missing->len)
        PRINT_TABLE_HEADING(terminal, "Looked for and not found", "calls");
    for (size_t i = 0; i < MIN(study.missing->len, limit); i++) {
        const struct file_row *row = &g_array_index(study.missing, struct file_row, i);
        terminal_put(terminal, STYLE_PLAIN, "%*.0f", TIME_WIDTH, row->misses);
        end_with_path(terminal, row->path);
    }
    print_remainder(terminal, study.missing->len, limit);
}

void write_files(yajl_gen json, const struct profile *profile)
{
    g_auto(FileStudy) study = file_study_create(profile);
    if (!study.is_recorded) {
        json_put_null(json, "files");
        json_put_null(json, "missing_files");
        json_put_null(json, "io");
        return;
    }
    json_begin_array(json, "files");
    FOR_EACH(const struct file_row, row, study.found) {
        json_begin_object(json, NULL);
        json_put_string(json, "path", row->path);
        json_put_number(json, "calls", row->calls);
        json_put_number(json, "read_bytes", row->read);
        json_put_number(json, "written_bytes", row->written);
        json_put_time(json, "ms", row->ms);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "missing_files");
    FOR_EACH(const struct file_row, row, study.missing) {
        json_begin_object(json, NULL);
        json_put_string(json, "path", row->path);
        json_put_number(json, "calls", row->misses);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_object(json, "io");
    json_put_number(json, "kernel_read_bytes", study.kernel_read);
    json_put_number(json, "kernel_written_bytes", study.kernel_written);
    json_put_number(json, "unseen_read_bytes", study.unseen_read);
    json_put_number(json, "unseen_written_bytes", study.unseen_written);
    json_end_object(json);
}
