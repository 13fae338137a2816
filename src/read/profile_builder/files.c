/* File operations as the markers of read/profile/files.h. It reads the profile's counters. */
#include <math.h>

#include "read/history_decoder/description.h"
#include "read/history_decoder/own_marker.h"
#include "read/history_decoder/stacks.h"
#include "read/profile/files.h"
#include "read/profile_builder/consumers.h"

/* Totals are joined within these many parts of the profile. */
#define TIME_PARTS 100

static const struct profile_field call_fields[] = {
    {"operation", "Operation"},  {"source", "Source"}, {"filename", "Filename", "file-path"},
    {"bytes", "Bytes", "bytes"}, {"result", "Result"},
};

static const struct own_schema total_schema = {FILE_TOTAL_SCHEMA,
                                               "{marker.data.filename}",
                                               DISPLAY_TABLE,
                                               {{"filename", "Filename", "file-path"},
                                                {"calls", "Calls", "integer"},
                                                {"misses", "Not found", "integer"},
                                                {"read", "Read", "bytes"},
                                                {"written", "Written", "bytes"},
                                                {"ms", "Time in the calls", "duration"}}};

static const struct own_schema kernel_schema = {KERNEL_IO_SCHEMA,
                                                "{marker.name}",
                                                DISPLAY_TABLE,
                                                {{"read", "Read", "bytes"},
                                                 {"written", "Written", "bytes"},
                                                 {"unseenRead", "Read unseen", "bytes"},
                                                 {"unseenWritten", "Written unseen", "bytes"}}};

struct total {
    const char *path;
    uint32_t thread;
    uint64_t first, last, sums[FILE_SUM_COUNT];
};

struct bytes {
    double read, written;
};

struct files {
    struct past *past;
    GHashTable
        *open; /* the latest total of each thread and path, and its place in `totals` plus one */
    GArray *totals;
    struct bytes *seen; /* by process, with what is no file */
};

static guint total_hash(const void *total)
{
    return g_direct_hash(((const struct total *)total)->path) +
           ((const struct total *)total)->thread;
}

static gboolean total_equal(const void *left, const void *right)
{
    const struct total *a = left, *b = right;
    return a->path == b->path && a->thread == b->thread;
}

static void *create(struct past *past)
{
    struct files files = {past, g_hash_table_new_full(total_hash, total_equal, g_free, NULL),
                          array_of(struct total)};
    return g_memdup2(&files, sizeof files);
}

static void destroy(void *self)
{
    struct files *files = self;
    g_hash_table_unref(files->open);
    g_array_unref(files->totals);
    g_free(files->seen);
    g_free(files);
}

static void begin(void *self)
{
    struct files *files = self;
    files->seen = g_new0(struct bytes, files->past->profile->processes->len);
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
    struct profile_marker marker = {
        "FileIO",
        past_time(past, MAX(entry->start, past->begin)),
        past_time(past, entry->end),
        profile_add_schema(past->profile, FILE_CALL_SCHEMA,
                           "{marker.data.operation} {marker.data.filename}",
                           DISPLAY_CHART | DISPLAY_TABLE | DISPLAY_FILE_IO, call_fields,
                           G_N_ELEMENTS(call_fields)),
        .category = CATEGORY_OTHER,
        .phase = PHASE_INTERVAL};
    struct profile_cause cause = {
        stacks_resolve(past->stacks, entry->node, entry->stack_flags, ACTIVITY_RUNNING),
        thread->last.tid, marker.start};
    profile_add_marker(past->profile, thread->index, marker, &cause, values,
                       G_N_ELEMENTS(values) - !has_last);
}

static void read_total(struct files *files, const struct entry_file_total *entry)
{
    const struct past *past = files->past;
    const struct past_thread *thread =
        g_hash_table_lookup(past->threads, GUINT_TO_POINTER(entry->thread));
    const char *path = past_string(past, entry->path);
    if (!thread || thread->process->index == PROFILE_NONE || !path || entry->last <= past->begin)
        return;
    files->seen[thread->process->index].read += entry->sums[FILE_BYTES_READ];
    files->seen[thread->process->index].written += entry->sums[FILE_BYTES_WRITTEN];
    if (!*path || thread->index == PROFILE_NONE)
        return;

    struct total key = {path, thread->index, CLAMP(entry->first, past->begin, past->end)};
    unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(files->open, &key));
    if (!place || entry->last > g_array_index(files->totals, struct total, place - 1).first +
                                    (past->end - past->begin) / TIME_PARTS) {
        place = g_array_append_val(files->totals, key)->len;
        g_hash_table_replace(files->open, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(place));
    }
    struct total *total = &g_array_index(files->totals, struct total, place - 1);
    total->last = CLAMP(entry->last, total->first, past->end);
    for (int i = 0; i < FILE_SUM_COUNT; i++)
        total->sums[i] += entry->sums[i];
}

static void read_entry(void *files, const struct entry_header *entry)
{
    if (entry->type == ENTRY_FILE_CALL)
        read_call(((struct files *)files)->past, (const void *)entry);
    else if (entry->type == ENTRY_FILE_TOTAL)
        read_total(files, (const void *)entry);
}

static double unless_zero(double number)
{
    return number ?: NAN;
}

static void add_total(struct past *past, const struct total *total)
{
    const uint64_t *sums = total->sums;
    struct own_marker marker = {"File totals",
                                &total_schema,
                                CATEGORY_OTHER,
                                total->first,
                                total->last,
                                {value_string("filename", total->path),
                                 value_number("calls", sums[FILE_CALLS]),
                                 value_number("misses", unless_zero(sums[FILE_MISSES])),
                                 value_number("read", unless_zero(sums[FILE_BYTES_READ])),
                                 value_number("written", unless_zero(sums[FILE_BYTES_WRITTEN])),
                                 value_number("ms", (double)sums[FILE_TIME] / MILLISECOND)}};
    past_add_marker(past, total->thread, &marker);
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
    for (unsigned i = 0; i < past->thread_list->len; i++) {
        const struct past_thread *thread = past->thread_list->pdata[i];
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
    FOR_EACH(const struct total, total, files->totals)
        add_total(past, total);
    g_autofree struct bytes *kernel = own_kernel_counts(past);
    /* The counters are not read at the very moment at which history is dropped. */
    double known = past->begin == past->origin ? 1 : NAN;
    for (unsigned i = 0; i < past->process_list->len; i++) {
        const struct past_process *process = past->process_list->pdata[i];
        if (process->index == PROFILE_NONE)
            continue;
        struct bytes own = kernel[process->index], seen = files->seen[process->index];
        struct own_marker marker = {
            "Kernel's I/O count",
            &kernel_schema,
            CATEGORY_OTHER,
            MAX(process->last.start, past->begin),
            MIN(process->last.end, past->end),
            {value_number("read", known * own.read), value_number("written", known * own.written),
             value_number("unseenRead", known * (own.read - seen.read)),
             value_number("unseenWritten", known * (own.written - seen.written))}};
        past_add_marker(past, process->first_thread, &marker);
    }
}

const struct consumer files_consumer = {create, .begin = begin, .read = read_entry,
                                        .finish = finish, .destroy = destroy};
