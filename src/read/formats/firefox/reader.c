/* Tells the two formats apart, and gives the model what it promises but a file may lack. */
#include "read/formats/firefox/reader.h"

static void read_by_version(struct firefox_reader *reader, struct json root)
{
    struct json meta = json_get(root, "meta");
    double gecko = json_number(json_get(meta, "version"));
    double processed = json_number(json_get(meta, "preprocessedProfileVersion"));
    if (isnan(processed) && json_get(meta, "preprocessedProfileVersion").at)
        reader_fail(reader, "its meta.preprocessedProfileVersion is not a number");
    else if (processed == PROCESSED_VERSION)
        read_processed(reader, root);
    else if (!isnan(processed))
        reader_fail(reader, "it has version %g of the processed format, and only %d is supported",
                    processed, PROCESSED_VERSION);
    else if (gecko >= GECKO_VERSION && gecko <= GECKO_NEWEST_VERSION)
        read_gecko(reader, root);
    else if (!isnan(gecko))
        reader_fail(reader,
                    "it has version %g of the Gecko format, and only %d to %d are supported", gecko,
                    GECKO_VERSION, GECKO_NEWEST_VERSION);
    else
        reader_fail(reader, "it is JSON, but not a profile (meta.version is missing or no number)");
}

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
    FOR_EACH(const struct profile_process, process, profile->processes) {
        if (!process->name)
            reader_fail(reader, "process %.40s has no threads", process->id);
    }
    if (!profile->threads->len)
        reader_fail(reader, "it has no threads");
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

struct profile *read_firefox_profile(struct json root, enum load_detail detail, GError **error)
{
    g_autoptr(Profile) profile = profile_create();
    g_autoptr(GArray) categories = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) pools = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) strings = g_ptr_array_new();
    struct firefox_reader reader = {.profile = profile,
                                    .detail = detail,
                                    .categories = categories,
                                    .processes = processes,
                                    .strings = strings,
                                    .pools = pools};
    read_by_version(&reader, root);
    g_free(reader.folded);
    settle_threads(&reader);
    if (reader.error) {
        g_propagate_error(error, reader.error);
        return NULL;
    }
    settle_range(profile);
    return g_steal_pointer(&profile);
}
