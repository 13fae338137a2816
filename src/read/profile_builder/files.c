/* File operations as the tables and markers of read/profile/files.h. It reads the profile's
 * counters. */
#include <math.h>

#include "read/history_decoder/description.h"
#include "read/history_decoder/own_marker.h"
#include "read/history_decoder/stacks.h"
#include "read/profile/files.h"
#include "read/profile_builder/consumers.h"

/* Totals are joined within these many parts of the profile. */
#define TIME_PARTS 100

static const struct fixed_schema call_schema = {FILE_CALL_SCHEMA,
                                                "{marker.data.operation} {marker.data.filename}",
                                                DISPLAY_CHART | DISPLAY_TABLE | DISPLAY_FILE_IO,
                                                {{"operation", "Operation"},
                                                 {"source", "Source"},
                                                 {"filename", "Filename", "file-path"},
                                                 {"bytes", "Bytes", "bytes"},
                                                 {"result", "Result"}}};

struct bytes {
    double read, written;
};

struct files {
    struct past *past;
    GHashTable *latest; /* by thread, then by path: the place of a total, plus one */
    struct bytes *seen; /* by process, with what is no file */
};

static void *create(struct past *past)
{
    return kept_struct(past->keeper, struct files, past,
                       kept_map(past->keeper, (GDestroyNotify)g_hash_table_unref));
}

static void begin(void *self)
{
    struct files *files = self;
    files->seen = keep(files->past->keeper,
                       g_new0(struct bytes, files->past->profile->processes->len), g_free);
}

static void read_call(struct past *past, const struct entry_file_call *entry)
{
    static const char *const operations[FILE_OPERATION_COUNT] = {"create/open", "read", "write",
                                                                 "fsync", "stat"};
    const struct past_thread *thread = past_thread(past, entry->thread);
    enum file_operation operation = entry->header.detail;
    if (!thread || operation >= FILE_OPERATION_COUNT || entry->end <= past->begin ||
        entry->end > past->end || entry->start > entry->end)
        return;
    struct profile_value values[] = {
        value_string("operation", operations[operation]),
        value_string("source", "libc"),
        value_string("filename", past_string(past, entry->path)),
        entry->is_miss ? value_string("result", "not found") : value_number("bytes", entry->bytes),
    };
    bool has_last = entry->is_miss || operation == FILE_READ || operation == FILE_WRITE;
    struct profile_marker marker = {"FileIO",
                                    past_time(past, MAX(entry->start, past->begin)),
                                    past_time(past, entry->end),
                                    profile_add_fixed_schema(past->profile, &call_schema),
                                    .category = CATEGORY_OTHER,
                                    .phase = PHASE_INTERVAL};
    struct profile_cause cause = {
        stacks_resolve(past->stacks, entry->node, entry->stack_flags, ACTIVITY_RUNNING),
        thread->last.tid, marker.start};
    profile_add_marker(past->profile, thread->index, marker, &cause, values,
                       G_N_ELEMENTS(values) - !has_last);
}

/* The one to which calls of this time are added. */
static struct file_total *total_for(struct files *files, const struct past_thread *thread,
                                    const char *path, struct profile_range time)
{
    struct profile *profile = files->past->profile;
    GHashTable *places = g_hash_table_lookup(files->latest, thread);
    if (!places)
        g_hash_table_insert(files->latest, (void *)thread, places = g_hash_table_new(NULL, NULL));
    GArray **totals = &profile_thread_at(profile, thread->index)->files;
    unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(places, path));
    if (!place || time.end > g_array_index(*totals, struct file_total, place - 1).time.start +
                                 profile_lifetime(profile, NAN, NAN) / TIME_PARTS) {
        profile_add_file_total(profile, thread->index, (struct file_total){time, {path}});
        g_hash_table_insert(places, (char *)path, GUINT_TO_POINTER(place = (*totals)->len));
    }
    return &g_array_index(*totals, struct file_total, place - 1);
}

static void read_total(struct files *files, const struct entry_file_total *entry)
{
    const struct past *past = files->past;
    const struct past_thread *thread =
        g_hash_table_lookup(past->threads, GUINT_TO_POINTER(entry->thread));
    const char *path = past_string(past, entry->path);
    if (!thread || thread->process->index == PROFILE_NONE || !path || entry->last <= past->begin)
        return;
    struct bytes *seen = &files->seen[thread->process->index];
    if (g_str_equal(path, PATH_SPLICED)) {
        seen->read -= entry->sums[FILE_BYTES_READ];
        seen->written -= entry->sums[FILE_BYTES_READ];
        return;
    }
    if (!path_is_way(path)) {
        seen->read += entry->sums[FILE_BYTES_READ];
        seen->written += entry->sums[FILE_BYTES_WRITTEN];
    }
    if (!*path || thread->index == PROFILE_NONE)
        return;

    struct profile_range time = {past_time(past, CLAMP(entry->first, past->begin, past->end)),
                                 past_time(past, MIN(entry->last, past->end))};
    struct file_total *total = total_for(files, thread, path, time);
    total->time.end = fmax(time.end, total->time.start);
    total->sums.calls += entry->sums[FILE_CALLS];
    total->sums.misses += entry->sums[FILE_MISSES];
    total->sums.read += entry->sums[FILE_BYTES_READ];
    total->sums.written += entry->sums[FILE_BYTES_WRITTEN];
    total->sums.ms += to_milliseconds(entry->sums[FILE_TIME]);
}

static void read_entry(void *files, const struct entry_header *entry)
{
    if (entry->type == ENTRY_FILE_CALL)
        read_call(((struct files *)files)->past, (const void *)entry);
    else if (entry->type == ENTRY_FILE_TOTAL)
        read_total(files, (const void *)entry);
}

/* By process: the first and the last levels of the kernel's counters. */
static void read_counters(const struct profile *profile, struct bytes *first, struct bytes *last)
{
    FOR_EACH(const struct profile_counter, counter, profile->counters) {
        bool is_read = g_str_equal(counter->name, COUNTER_NAME_READ);
        if (!is_read && !g_str_equal(counter->name, COUNTER_NAME_WRITTEN))
            continue;
        const struct profile_point *points = (void *)counter->points->data;
        *(is_read ? &first[counter->process].read : &first[counter->process].written) =
            points[0].level;
        *(is_read ? &last[counter->process].read : &last[counter->process].written) =
            points[counter->points->len - 1].level;
    }
}

/* A process's count takes in those of the children that it has waited for. */
static struct bytes *own_kernel_counts(const struct past *past)
{
    size_t count = past->profile->processes->len;
    g_autofree struct bytes *first = g_new0(struct bytes, count);
    g_autofree struct bytes *last = g_new0(struct bytes, count);
    struct bytes *own = g_new0(struct bytes, count);
    read_counters(past->profile, first, last);
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    FOR_EACH_THREAD(past) {
        struct past_process *process = thread->process;
        uint32_t index = process->index;
        if (index == PROFILE_NONE || thread->index != process->first_thread)
            continue;
        bool existed = process->last.header.detail & PROCESS_EXISTED;
        own[index].read += last[index].read - existed * first[index].read;
        own[index].written += last[index].written - existed * first[index].written;
        const struct past_process *parent =
            g_hash_table_lookup(by_pid, GINT_TO_POINTER(process->last.parent_pid));
        if (parent && process->last.end <= MIN(parent->last.end, past->end)) {
            own[parent->index].read -= last[index].read;
            own[parent->index].written -= last[index].written;
        }
        g_hash_table_insert(by_pid, GINT_TO_POINTER(process->last.pid), process);
    }
    return own;
}

static void finish(void *self)
{
    struct files *files = self;
    struct past *past = files->past;
    if (!g_key_file_has_key(past->input->description, DESCRIPTION_GROUP, KEY_FOLLOWS_FILES, NULL))
        return;
    g_autofree struct bytes *kernel = own_kernel_counts(past);
    /* The counters are not read at the very moment at which history is dropped. */
    double known = past->begin == past->origin ? 1 : NAN;
    for (uint32_t i = 0; i < past->profile->processes->len; i++) {
        struct bytes own = {known * kernel[i].read, known * kernel[i].written};
        profile_process_at(past->profile, i)->io =
            (struct process_io){true, own.read, own.written, own.read - files->seen[i].read,
                                own.written - files->seen[i].written};
    }
}

const struct consumer files_consumer = {create, .begin = begin, .read = read_entry,
                                        .finish = finish};
