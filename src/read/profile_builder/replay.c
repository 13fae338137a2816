#include "read/profile_builder/replay.h"

#include <math.h>

#include "common/base/cpu_list.h"
#include "common/base/text.h"
#include "read/findings/findings.h"
#include "read/history_decoder/decoder.h"
#include "read/history_decoder/description.h"
#include "read/history_decoder/tasks.h"
#include "read/path/walk.h"
#include "read/profile/copy.h"
#include "read/profile/findings.h"
#include "read/profile_builder/consumers.h"

/* The profile of a history of this size is built in a file. */
#define LARGE_HISTORY (12 << 20)
/* The most of that file that a byte of history leads to, with the holes that columns leave. */
#define MOST_GROWTH 16

static const struct consumer *const consumers[] = {
    &task_markers_consumer,
    &samples_consumer,
    &wakes_consumer,
    &markers_consumer,
    &counters_consumer,
    &files_consumer,
    &memory_consumer,
    &memory_growth_consumer,
    &troubles_consumer,
    &losses_consumer,
    &deadlocks_consumer,
    &gil_consumer,
    NULL,
};

static const char *described_text(const struct past *past, const char *key)
{
    g_autofree char *text =
        g_key_file_get_string(past->input->description, DESCRIPTION_GROUP, key, NULL);
    return profile_intern(past->profile, text);
}

static double described_number(const struct past *past, const char *key)
{
    GKeyFile *description = past->input->description;
    if (!g_key_file_has_key(description, DESCRIPTION_GROUP, key, NULL))
        return NAN;
    return g_key_file_get_uint64(description, DESCRIPTION_GROUP, key, NULL);
}

static void describe(struct past *past)
{
    struct profile_meta *meta = &past->profile->meta;
    meta->start_time = described_number(past, KEY_START_TIME) / MILLISECOND;
    meta->interval = fmax(described_number(past, KEY_INTERVAL), MICROSECOND) / MILLISECOND;
    meta->sample_period = described_number(past, KEY_SAMPLE_PERIOD) / MILLISECOND;
    meta->engine = described_text(past, KEY_ENGINE);
    meta->is_by_root = described_number(past, KEY_BY_ROOT) > 0;
    meta->is_timer_chosen = described_number(past, KEY_TIMER_CHOSEN) > 0;
    meta->host = described_text(past, KEY_HOST);
    meta->os = described_text(past, KEY_SYSTEM);
    meta->cpu_name = described_text(past, KEY_CPU_NAME);
    meta->rank = described_number(past, KEY_RANK);
    meta->physical_cpus = described_number(past, KEY_PHYSICAL_CPUS);
    meta->logical_cpus = described_number(past, KEY_LOGICAL_CPUS);

    GKeyFile *description = past->input->description;
    g_auto(GStrv) sections = g_key_file_get_groups(description, NULL);
    for (char **section = sections; *section; section++) {
        g_auto(GStrv) labels = g_key_file_get_keys(description, *section, NULL, NULL);
        for (char **label = labels; !g_str_equal(*section, DESCRIPTION_GROUP) && *label; label++) {
            g_autofree char *value = g_key_file_get_string(description, *section, *label, NULL);
            profile_add_fact(past->profile, *section, *label, "%s", value ? value : "");
        }
    }
    meta->segment = described_number(past, KEY_SEGMENT);
    if (past->begin > fmax(past->origin, described_number(past, KEY_SEGMENT_START))) {
        g_autofree char *start = text_from_milliseconds(meta->start);
        profile_add_fact(past->profile, "Recording", "Whole from",
                         "%s after the start; what came before was dropped", start);
    }
}

static double usable_cpus(const struct past *past)
{
    const struct past_thread *first = past->thread_list->pdata[0];
    const struct entry_process *process = &first->process->last;
    const struct event_priority *priority = past_thread_priority(first, past->end);
    cpu_set_t allowed = {0};
    if (priority)
        cpu_list_parse(priority->cpus, &allowed);
    double quota = process->quota_allowance && process->quota_period
                       ? (double)process->quota_allowance / process->quota_period
                       : NAN;
    return fmin(CPU_COUNT(&allowed) ?: past->profile->meta.logical_cpus, quota);
}

static bool build(struct past *past, GError **error)
{
    struct profile *profile = past->profile;
    if (!past_survey(past, error))
        return false;
    describe(past);
    if (!past_read(past, error))
        return false;
    profile->meta.usable_cpus = usable_cpus(past);
    profile->meta.product = profile_process_at(profile, 0)->name;
    profile->meta.command = profile_process_at(profile, 0)->command;
    profile_sort_findings(profile);
    profile_find_path(profile);
    return true;
}

struct profile *replay_history(const struct replay_input *input, GError **error)
{
    uint64_t size = 0;
    for (unsigned i = 0; i < input->stream->len; i++)
        size += g_bytes_get_size(input->stream->pdata[i]);
    if (size >= LARGE_HISTORY)
        scratch_open(size * MOST_GROWTH, input->neighbour);
    g_autoptr(Profile) profile = profile_create();
    struct past past;
    past_init(&past, input, profile, consumers);
    bool is_built = build(&past, error);
    past_deinit(&past);
    /* The functions of the threads that were left out have been named too. */
    if (is_built && g_key_file_has_key(input->description, DESCRIPTION_GROUP, KEY_THREADS, NULL))
        return profile_extract(profile, PROFILE_NONE);
    return is_built ? g_steal_pointer(&profile) : NULL;
}
