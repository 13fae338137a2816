#include "read/formats/load.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/error.h"
#include "common/base/keys.h"
#include "read/formats/firefox/clues.h"
#include "read/formats/firefox/read_gecko.h"
#include "read/formats/firefox/read_processed.h"
#include "read/formats/firefox/read_wakes.h"
#include "read/formats/firefox/versions.h"
#include "read/formats/foreign.h"
#include "read/formats/json_document.h"
#include "read/path/walk.h"
#include "read/profile/wakes.h"

#define CHUNK_SIZE (1 << 20)

/* A profile packs to a tenth or a fiftieth. What unpacks to far more would exhaust the memory. */
#define FREE_BYTES (UINT64_C(192) << 20)
#define MOST_BYTES_PER_BYTE 500
#define FREE_VALUES UINT64_C(4000000)
#define MOST_VALUES_PER_BYTE 40

/* Past this much JSON, a thread's outline has a row for each such part of the time. */
#define MOST_EXACT_BYTES (32 << 20)
#define OUTLINE_ROWS 5000

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct input {
    gzFile file; /* passes plain bytes through */
    uint64_t file_size;
    uint64_t unpacked, values;
    size_t size; /* of the chunk; 0 at the end */
    char chunk[CHUNK_SIZE + 1];
};

static bool check_unpacking(struct input *input, GError **error)
{
    uint64_t packed = gzoffset(input->file);
    for (size_t i = 0; i < input->size; i++)
        input->values += input->chunk[i] == ',';
    if (input->unpacked > MAX(FREE_BYTES, packed * MOST_BYTES_PER_BYTE) ||
        input->values > MAX(FREE_VALUES, packed * MOST_VALUES_PER_BYTE))
        return fail(error,
                    "it unpacks to more than the limit of %d bytes or %d values for each "
                    "of its bytes (if you trust it, gunzip it first)",
                    MOST_BYTES_PER_BYTE, MOST_VALUES_PER_BYTE);
    return true;
}

static bool read_chunk(struct input *input, GError **error)
{
    int size = gzread(input->file, input->chunk, CHUNK_SIZE), status;
    gzerror(input->file, &status);
    if (status == Z_ERRNO)
        return fail(error, "%s", g_strerror(errno));
    if (status != Z_OK)
        return fail(error, "its gzip data is %s", status == Z_BUF_ERROR ? "cut off" : "corrupt");
    input->size = size;
    input->unpacked += size;
    input->chunk[size] = '\0';
    return gzdirect(input->file) || gzoffset(input->file) < 0 || check_unpacking(input, error);
}

struct input *input_open(const char *path, GError **error)
{
    int descriptor = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        fail(error, "%s", g_strerror(errno));
        return NULL;
    }
    g_autoptr(Input) input = g_new(struct input, 1);
    struct stat status;
    input->unpacked = input->values = 0;
    input->file_size = fstat(descriptor, &status) == 0 ? status.st_size : 0;
    input->file = gzdopen(descriptor, "rb");
    gzbuffer(input->file, 1 << 17);
    return read_chunk(input, error) ? g_steal_pointer(&input) : NULL;
}

void input_close(struct input *input)
{
    gzclose(input->file);
    g_free(input);
}

const void *input_head(const struct input *input, size_t *size)
{
    *size = input->size;
    return input->chunk;
}

GBytes *input_read_all(struct input *input, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    while (input->size) {
        g_string_append_len(bytes, input->chunk, input->size);
        if (!read_chunk(input, error))
            return NULL;
    }
    return g_string_free_to_bytes(g_steal_pointer(&bytes));
}

static bool parse(struct input *input, struct json_document *document, GError **error)
{
    size_t skipped = g_str_has_prefix(input->chunk, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    size_t first = skipped + strspn(input->chunk + skipped, " \t\r\n");
    if (first == input->size && input->size < CHUNK_SIZE)
        return fail(error, "it is empty");
    if (first < input->size && input->chunk[first] != '{')
        return fail(error, "%s",
                    describe_foreign_bytes(input->chunk, input->size)
                        ?: "it is not a profile (neither a JSON object in UTF-8 nor a journal)");
    if (input->file_size > JSON_SIZE_LIMIT)
        return fail(error, "it is larger than the limit of %d GiB", (int)(JSON_SIZE_LIMIT >> 30));

    for (; input->size; skipped = 0) {
        if (!json_document_feed(document, input->chunk + skipped, input->size - skipped, error) ||
            !read_chunk(input, error))
            return false;
    }
    return json_document_finish(document, error);
}

static void read_by_version(struct firefox_reader *reader, struct json root)
{
    struct json meta = json_get(root, "meta");
    double gecko = json_number(json_get(meta, "version"));
    double processed = json_number(json_get(meta, "preprocessedProfileVersion"));
    if (isnan(processed) && json_get(meta, "preprocessedProfileVersion").at)
        reader_fail(reader, "its meta.preprocessedProfileVersion is not a number");
    else if (processed >= PROCESSED_OLDEST_VERSION && processed <= PROCESSED_NEWEST_VERSION)
        read_processed(reader, root);
    else if (!isnan(processed))
        reader_fail(reader,
                    "it has version %g of the processed format, and only %d to %d are supported",
                    processed, PROCESSED_OLDEST_VERSION, PROCESSED_NEWEST_VERSION);
    else if (gecko >= GECKO_OLDEST_VERSION && gecko <= GECKO_NEWEST_VERSION)
        read_gecko(reader, root);
    else if (!isnan(gecko))
        reader_fail(reader,
                    "it has version %g of the Gecko format, and only %d to %d are supported", gecko,
                    GECKO_OLDEST_VERSION, GECKO_NEWEST_VERSION);
    else
        reader_fail(reader, "%s",
                    describe_foreign_json(root)
                        ?: "it is JSON, but not a profile (meta.version is missing or no number)");
}

/* Gives the model what it promises but a file may lack. */
static void settle_threads(struct firefox_reader *reader)
{
    struct profile *profile = reader->profile;
    profile_settle_main_threads(profile);
    FOR_EACH(struct profile_thread, thread, profile->threads) {
        struct profile_process *process = profile_process_at(profile, thread->process);
        if (!thread->name)
            thread->name = profile_intern(profile, "");
        if (!process->name && thread->is_main)
            process->name = thread->name;
        if (isnan(thread->end))
            thread->end = process->end;
    }
    FOR_EACH(struct profile_process, process, profile->processes) {
        if (!process->host && profile->meta.format_version >= 2)
            process->host = profile->meta.host;
        if (!process->name)
            reader_fail(reader, "process %.40s has no threads", process->id);
    }
    if (!profile->threads->len)
        reader_fail(reader, "it has no threads");
    else if (reader->is_one_command)
        profile->meta.command = profile_process_at(profile, 0)->command;
}

static void widen(struct profile_range *range, double start, double end)
{
    range->start = fmin(range->start, start);
    range->end = fmax(range->end, end);
}

static void settle_range(struct profile *profile)
{
    struct profile_meta *meta = &profile->meta;
    if (meta->start <= meta->end)
        return;
    struct profile_range range = {NAN, NAN};
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH(const struct profile_sample, sample, thread->samples)
            widen(&range, sample->time, sample->time + sample->weight);
        FOR_EACH(const struct profile_marker, marker, thread->markers) {
            struct profile_range extent = profile_marker_range(profile, marker);
            widen(&range, extent.start, extent.end);
        }
    }
    meta->start = isnan(range.start) ? 0 : range.start;
    meta->end = fmax(range.end, meta->start);
}

static bool has_wakes(const struct profile *profile)
{
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH_WAKE(wake, thread) {
            if (wake->kind != WAKE_OTHER)
                return true;
        }
    }
    return false;
}

struct profile *profile_load(struct input *input, enum load_detail detail, GError **error)
{
    g_autoptr(JsonDocument) document = json_document_create();
    if (!parse(input, document, error))
        return NULL;
    g_autoptr(Profile) profile = profile_create();
    g_autoptr(Keeper) keeper = keeper_create();
    struct firefox_reader reader = {
        .profile = profile,
        .keeper = keeper,
        .detail = detail,
        .categories = kept_array(keeper, uint32_t),
        .processes = kept_map(keeper, NULL),
        .live_allocations = kept_table(keeper, key_hash, NULL, NULL, NULL),
        .threads = kept_map(keeper, NULL),
        .private_objects = kept_map(keeper, NULL),
        .outline_rows = input->unpacked > MOST_EXACT_BYTES ? OUTLINE_ROWS : INFINITY,
        .sentences = kept_list(keeper, NULL),
        .strings = kept_list(keeper, NULL),
        .pools = kept_map(keeper, NULL),
    };
    read_by_version(&reader, json_root(document));
    g_free(reader.folded);
    settle_threads(&reader);
    if (reader.error) {
        g_propagate_error(error, reader.error);
        return NULL;
    }
    settle_range(profile);
    finish_wakes(&reader);
    finish_clues(&reader);
    if (has_wakes(profile) && !profile_has_path(profile) && !profile->meta.is_path_fixed)
        profile_find_path(profile);
    return g_steal_pointer(&profile);
}
