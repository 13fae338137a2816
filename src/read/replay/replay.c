#include "read/replay/replay.h"

#include <math.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "read/replay/counters.h"
#include "read/replay/description.h"
#include "read/replay/evidence.h"
#include "read/replay/findings.h"
#include "read/replay/markers.h"
#include "read/replay/samples.h"
#include "read/replay/stacks.h"
#include "read/replay/tasks.h"
#include "read/replay/troubles.h"

/* Later than any clock, and far enough from overflow. */
#define LATEST_TIME (UINT64_C(1) << 62)

static const size_t entry_sizes[] = {
    [ENTRY_CLOCK] = sizeof(struct entry_clock),
    [ENTRY_STRING] = sizeof(struct entry_string),
    [ENTRY_MODULE] = sizeof(struct entry_module),
    [ENTRY_FRAME] = sizeof(struct entry_frame),
    [ENTRY_LABEL] = sizeof(struct entry_label),
    [ENTRY_NODE] = sizeof(struct entry_node),
    [ENTRY_WAIT] = sizeof(struct entry_wait),
    [ENTRY_PROCESS] = sizeof(struct entry_process),
    [ENTRY_THREAD] = sizeof(struct entry_thread),
    [ENTRY_STRETCH] = sizeof(struct entry_stretch),
    [ENTRY_ONGOING] = sizeof(struct entry_stretch),
    [ENTRY_SCHEMA] = sizeof(struct entry_schema),
    [ENTRY_MARKER] = sizeof(struct entry_marker),
    [ENTRY_COUNTER] = sizeof(struct entry_counter),
    [ENTRY_CPU_LOAD] = sizeof(struct entry_cpu_load),
    [ENTRY_OUTSIDER] = sizeof(struct entry_outsider),
    [ENTRY_TROUBLE] = sizeof(struct entry_trouble),
    [ENTRY_PAUSE] = sizeof(struct entry_pause),
};

static bool read_string(struct replay *replay, const struct entry_string *entry, size_t size)
{
    struct chunk_string string = {(const char *)(entry + 1), entry->size};
    g_array_append_val(replay->strings, string);
    return string.size < size - sizeof *entry && string.bytes[string.size] == '\0';
}

/* Returns false at an entry that is malformed. */
static bool for_each_entry(struct replay *replay, GBytes *bytes,
                           void (*visit)(struct replay *, const struct entry_header *))
{
    size_t left, size;
    for (const char *at = g_bytes_get_data(bytes, &left); left; at += size, left -= size) {
        const struct entry_header *entry = (const void *)at;
        size = left < sizeof *entry ? 0 : entry->words * ENTRY_ALIGNMENT;
        if (size == 0 || size > left ||
            (entry->type < G_N_ELEMENTS(entry_sizes) && size < entry_sizes[entry->type]))
            return false;
        if (entry->type == ENTRY_CHUNK)
            g_array_set_size(replay->strings, 0);
        if (entry->type == ENTRY_STRING && !read_string(replay, (const void *)entry, size))
            return false;
        visit(replay, entry);
    }
    return true;
}

static void survey(struct replay *replay, const struct entry_header *entry)
{
    switch (entry->type) {
    case ENTRY_CLOCK:
        replay->end = MAX(replay->end, ((const struct entry_clock *)entry)->time);
        break;
    case ENTRY_PROCESS:
        tasks_survey_process(replay, (const void *)entry);
        break;
    case ENTRY_THREAD:
        tasks_survey_thread(replay, (const void *)entry);
        break;
    case ENTRY_TROUBLE:
        g_array_append_vals(replay->troubles, entry, 1);
        break;
    case ENTRY_PAUSE:
        troubles_survey_pause(replay, (const void *)entry);
        break;
    default:
        stacks_survey(replay->stacks, entry);
        markers_survey(replay->markers, entry);
    }
}

static void read_entry(struct replay *replay, const struct entry_header *entry)
{
    switch (entry->type) {
    case ENTRY_COUNTER:
        counters_read(replay, (const void *)entry);
        break;
    case ENTRY_CPU_LOAD:
        evidence_note_load(replay->evidence, (const void *)entry);
        break;
    case ENTRY_OUTSIDER:
        evidence_note_outsider(replay->evidence, (const void *)entry);
        break;
    default:
        stacks_read(replay->stacks, entry);
        markers_read(replay->markers, entry);
        samples_read(replay, entry);
    }
}

static const char *described_text(const struct replay *replay, const char *key)
{
    g_autofree char *text =
        g_key_file_get_string(replay->input->description, DESCRIPTION_GROUP, key, NULL);
    return profile_intern(replay->profile, text);
}

static double described_number(const struct replay *replay, const char *key)
{
    GKeyFile *description = replay->input->description;
    if (!g_key_file_has_key(description, DESCRIPTION_GROUP, key, NULL))
        return NAN;
    return g_key_file_get_uint64(description, DESCRIPTION_GROUP, key, NULL);
}

static void describe(struct replay *replay)
{
    struct profile_meta *meta = &replay->profile->meta;
    meta->start_time = described_number(replay, KEY_START_TIME) / MILLISECOND;
    meta->start = replay_time(replay, replay->begin);
    meta->end = replay_time(replay, replay->end);
    meta->interval = fmax(described_number(replay, KEY_INTERVAL), MICROSECOND) / MILLISECOND;
    meta->engine = described_text(replay, KEY_ENGINE);
    meta->host = described_text(replay, KEY_HOST);
    meta->os = described_text(replay, KEY_SYSTEM);
    meta->cpu_name = described_text(replay, KEY_CPU_NAME);
    meta->rank = described_number(replay, KEY_RANK);
    meta->physical_cpus = described_number(replay, KEY_PHYSICAL_CPUS);
    meta->logical_cpus = described_number(replay, KEY_LOGICAL_CPUS);

    GKeyFile *description = replay->input->description;
    g_auto(GStrv) sections = g_key_file_get_groups(description, NULL);
    for (char **section = sections; *section; section++) {
        g_auto(GStrv) labels = g_key_file_get_keys(description, *section, NULL, NULL);
        for (char **label = labels; !g_str_equal(*section, DESCRIPTION_GROUP) && *label; label++) {
            g_autofree char *value = g_key_file_get_string(description, *section, *label, NULL);
            profile_add_fact(replay->profile, *section, *label, "%s", value ? value : "");
        }
    }
    if (replay->begin > replay->origin) {
        g_autofree char *start = text_from_milliseconds(meta->start);
        profile_add_fact(replay->profile, "Recording", "Whole from",
                         "%s after the start; what came before was dropped", start);
    }
}

static void describe_root(struct replay *replay)
{
    struct profile *profile = replay->profile;
    profile->meta.product = profile_process_at(profile, 0)->name;
    profile->meta.command = profile_process_at(profile, 0)->command;
}

static bool build(struct replay *replay, GError **error)
{
    GPtrArray *stream = replay->input->stream;
    for (unsigned i = 0; i < stream->len; i++) {
        if (!for_each_entry(replay, stream->pdata[i], survey))
            return fail(error, "the history holds a corrupt entry");
    }
    if (replay->end > LATEST_TIME || replay->begin > LATEST_TIME)
        return fail(error, "the history's clock is corrupt");
    replay->end = MAX(replay->end, replay->begin);
    describe(replay);
    stacks_symbolize(replay->stacks); /* before the profile has grown, as debug files are large */
    tasks_add_to_profile(replay, described_text(replay, KEY_THREADS));
    if (replay->profile->threads->len == 0)
        return fail(error, "nothing was recorded");
    describe_root(replay);

    g_array_set_size(replay->strings, 0);
    for (unsigned i = 0; i < stream->len; i++) {
        g_autoptr(GBytes) bytes = g_steal_pointer(&stream->pdata[i]);
        for_each_entry(replay, bytes, read_entry);
    }
    samples_finish(replay);
    markers_finish(replay->markers);
    counters_finish(replay);
    evidence_finish(replay->evidence);
    troubles_add(replay);
    findings_mark_gaps(replay);
    findings_add(replay);
    return true;
}

struct profile *replay_history(const struct replay_input *input, GError **error)
{
    uint64_t origin =
        g_key_file_get_uint64(input->description, DESCRIPTION_GROUP, KEY_ORIGIN, NULL);
    struct replay replay = {
        .input = input,
        .profile = profile_create(),
        .origin = origin,
        .begin = MAX(origin, input->whole_from),
        .strings = g_array_new(false, false, sizeof(struct chunk_string)),
        .waits = g_array_new(false, false, sizeof(struct past_wait)),
        .processes = g_hash_table_new(NULL, NULL),
        .threads = g_hash_table_new(NULL, NULL),
        .process_list = g_ptr_array_new_with_free_func(past_process_destroy),
        .thread_list = g_ptr_array_new_with_free_func(past_thread_destroy),
        .threads_by_id = g_hash_table_new(NULL, NULL),
        .pauses = g_array_new(false, false, sizeof(struct interval)),
        .gaps = g_array_new(false, false, sizeof(struct gap)),
        .troubles = g_array_new(false, false, sizeof(struct entry_trouble)),
        .counters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    replay.stacks = stacks_create(&replay);
    replay.markers = markers_create(&replay);
    replay.evidence = evidence_create(&replay);

    if (!build(&replay, error))
        g_clear_pointer(&replay.profile, profile_destroy);

    stacks_destroy(replay.stacks);
    markers_destroy(replay.markers);
    evidence_destroy(replay.evidence);
    GArray *arrays[] = {replay.strings, replay.waits, replay.pauses, replay.gaps, replay.troubles};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    GHashTable *tables[] = {replay.processes, replay.threads, replay.threads_by_id,
                            replay.counters};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_ptr_array_unref(replay.process_list);
    g_ptr_array_unref(replay.thread_list);
    return replay.profile;
}
