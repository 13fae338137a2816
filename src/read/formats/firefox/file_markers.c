#include "read/formats/firefox/file_markers.h"

#include "read/profile/files.h"

/* Files round a profile's ends and a marker's differently. */
#define ROUNDING 0.0025

const struct fixed_schema file_total_schema = {FILE_TOTAL_SCHEMA,
                                               "{marker.data.filename}",
                                               DISPLAY_TABLE,
                                               {{"filename", "Filename", "file-path"},
                                                {"calls", "Calls", "integer"},
                                                {"misses", "Not found", "integer"},
                                                {"read", "Read", "bytes"},
                                                {"written", "Written", "bytes"},
                                                {"ms", "Time in the calls", "duration"}}};

const struct fixed_schema kernel_io_schema = {KERNEL_IO_SCHEMA,
                                              "{marker.name}",
                                              DISPLAY_TABLE,
                                              {{"read", "Read", "bytes"},
                                               {"written", "Written", "bytes"},
                                               {"unseenRead", "Read unseen", "bytes"},
                                               {"unseenWritten", "Written unseen", "bytes"}}};

void add_file_markers(const struct profile *profile, const struct profile_thread *thread,
                      Column *markers)
{
    for (uint32_t i = 0; thread->files && i < thread->files->len; i++) {
        const struct file_total *total = &g_array_index(thread->files, struct file_total, i);
        struct profile_marker marker = {"File totals",          total->time.start, total->time.end,
                                        FILE_TOTAL_MARKER,      PROFILE_NONE,      i,
                                        .phase = PHASE_INTERVAL};
        column_append(markers, &marker);
    }
    const struct profile_process *process = profile_process_at(profile, thread->process);
    struct profile_marker marker = {"Kernel's I/O count",
                                    fmax(process->start, profile->meta.start),
                                    fmin(process->end, profile->meta.end),
                                    KERNEL_IO_MARKER,
                                    PROFILE_NONE,
                                    .phase = PHASE_INTERVAL};
    if (thread->is_main && process->io.is_followed)
        column_append(markers, &marker);
}

void write_file_values(yajl_gen json, const struct profile *profile,
                       const struct profile_thread *thread, const struct profile_marker *marker)
{
    if (marker->schema == FILE_TOTAL_MARKER) {
        const struct file_row *sums =
            &g_array_index(thread->files, struct file_total, marker->first_value).sums;
        json_put_string(json, "type", FILE_TOTAL_SCHEMA);
        json_put_string(json, "filename", sums->path);
        json_put_number(json, "calls", sums->calls);
        json_put_known_number(json, "misses", sums->misses ?: NAN);
        json_put_known_number(json, "read", sums->read ?: NAN);
        json_put_known_number(json, "written", sums->written ?: NAN);
        json_put_number(json, "ms", sums->ms);
    } else if (marker->schema == KERNEL_IO_MARKER) {
        const struct process_io *io = &profile_process_at(profile, thread->process)->io;
        json_put_string(json, "type", KERNEL_IO_SCHEMA);
        json_put_known_number(json, "read", io->read);
        json_put_known_number(json, "written", io->written);
        json_put_known_number(json, "unseenRead", io->unseen_read);
        json_put_known_number(json, "unseenWritten", io->unseen_written);
    }
}

bool read_file_marker(struct firefox_reader *reader, uint32_t thread,
                      const struct profile_marker *marker, const char *type, struct json payload)
{
    struct profile *profile = reader->profile;
    if (g_str_equal(type, FILE_TOTAL_SCHEMA)) {
        struct file_total total = {profile_marker_range(profile, marker),
                                   {json_string(json_get(payload, "filename")),
                                    read_amount(payload, "calls"), read_amount(payload, "misses"),
                                    read_amount(payload, "read"), read_amount(payload, "written"),
                                    read_amount(payload, "ms")}};
        if (total.sums.path)
            profile_add_file_total(profile, thread, total);
        return true;
    }
    if (!g_str_equal(type, KERNEL_IO_SCHEMA))
        return false;
    /* Conventions 2 left the count of a whole life in a part of it, and one for each segment. */
    struct process_io *io =
        &profile_process_at(profile, profile_thread_at(profile, thread)->process)->io;
    if (io->is_followed || marker->start < profile->meta.start - ROUNDING ||
        marker->end > profile->meta.end + ROUNDING)
        payload = (struct json){0};
    *io = (struct process_io){true, json_number(json_get(payload, "read")),
                              json_number(json_get(payload, "written")),
                              json_number(json_get(payload, "unseenRead")),
                              json_number(json_get(payload, "unseenWritten"))};
    return true;
}
