#include "commands/recorder/describe.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "commands/recorder/file_name.h"
#include "common/base/cpu_list.h"
#include "common/base/error.h"
#include "common/secrets/secrets.h"
#include "read/history_decoder/description.h"
#include "record/perf/open.h"

#define NOT_AVAILABLE "not available"

static double rate_of(uint64_t interval)
{
    return (double)SECOND / interval;
}

static char *describe_engine(const struct recording *recording)
{
    uint64_t interval = recording->options->interval;
    if (recording->perf)
        return g_strdup_printf("recording with perf events at %g Hz",
                               rate_of(perf_allowed_interval(interval)));

    GString *line = g_string_new(NULL);
    if (recording->has_timer)
        g_string_printf(line, "recording with the timer engine at %g Hz",
                        rate_of(clock_timer_period(interval)));
    else
        g_string_assign(
            line,
            "recording from /proc: times and waiting stacks, but no stacks of running threads");
    if (recording->perf_refusal)
        g_string_append_printf(line, " (no perf events: %s)", recording->perf_refusal);
    if (recording->timer_refusal && recording_is_launch(recording))
        g_string_append_printf(line, "; %s, and --engine timer samples all the same",
                               recording->timer_refusal);
    else if (recording->obstacle)
        g_string_append_printf(line, "; the command itself gets no running stacks (%s)",
                               recording->obstacle);
    return g_string_free(line, false);
}

void recording_announce_engine(const struct recording *recording)
{
    g_autofree char *line = describe_engine(recording);
    if (!recording->options->quiet)
        say("%s%s", line,
            recording_is_launch(recording) || recording->options->duration ? ""
                                                                           : "; Ctrl-C ends it");
}

static void put_text(GKeyFile *description, const char *group, const char *key, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    if (valid)
        g_key_file_set_string(description, group, key, valid);
}

static void put_number(GKeyFile *description, const char *key, uint64_t number)
{
    if (number)
        g_key_file_set_uint64(description, DESCRIPTION_GROUP, key, number);
}

static char *quota_text(const struct cgroup *cgroup)
{
    if (!cgroup || !cgroup->directory)
        return g_strdup(NOT_AVAILABLE);
    const struct event_quota *quota = &cgroup->quota;
    return quota->allowance ? g_strdup_printf("%g CPUs", (double)quota->allowance / quota->period)
                            : g_strdup("none");
}

static void describe_machine(const struct recording *recording, GKeyFile *description)
{
    struct utsname system;
    uname(&system);
    g_autofree char *version = g_strconcat(system.sysname, " ", system.release, NULL);
    put_text(description, DESCRIPTION_GROUP, KEY_HOST, system.nodename);
    put_text(description, DESCRIPTION_GROUP, KEY_SYSTEM, version);
    put_text(description, DESCRIPTION_GROUP, KEY_ARCHITECTURE, system.machine);

    struct machine_facts facts = machine_facts_read();
    g_autofree char *cpu_name = facts.cpu_name;
    put_text(description, DESCRIPTION_GROUP, KEY_CPU_NAME, cpu_name);
    put_number(description, KEY_PHYSICAL_CPUS, facts.physical_cpus);
    put_number(description, KEY_LOGICAL_CPUS, facts.logical_cpus);

    int32_t pid = recording->root_pid;
    cpu_set_t allowed;
    g_autofree char *cpus =
        sched_getaffinity(pid, sizeof allowed, &allowed) == 0 ? cpu_list_format(&allowed) : NULL;
    g_autofree char *quota = quota_text(poller_cgroup_of(recording->poller, pid));
    put_text(description, "Machine", "CPUs allowed", cpus ? cpus : NOT_AVAILABLE);
    put_text(description, "Machine", "CPU quota", quota);
    if (!machine_knows_load(recording->machine))
        put_text(description, "Machine", "System load", NOT_AVAILABLE);
    if (!machine_knows_pressure(recording->machine))
        put_text(description, "Machine", "CPU pressure", NOT_AVAILABLE);
}

GKeyFile *describe_recording(const struct recording *recording)
{
    const struct recorder_options *options = recording->options;
    GKeyFile *description = g_key_file_new();
    uint64_t unix_time = clock_read(CLOCK_REALTIME) - (clock_now() - recording->origin);
    put_number(description, KEY_ORIGIN, recording->origin);
    put_number(description, KEY_START_TIME, unix_time);
    put_number(description, KEY_INTERVAL, options->interval);
    put_text(description, DESCRIPTION_GROUP, KEY_ENGINE,
             recording->perf        ? "perf"
             : recording->has_timer ? "timer"
                                    : "proc");
    put_number(description, KEY_BY_ROOT, geteuid() == 0);
    put_number(description, KEY_TIMER_CHOSEN, options->engine == ENGINE_TIMER);
    put_number(description, KEY_FOLLOWS_FILES, options->follows_files);
    put_number(description, KEY_KEEPS_SECRETS, options->keeps_secrets);
    put_number(description, KEY_ALLOCATION_INTERVAL, options->allocation_interval);
    put_text(description, DESCRIPTION_GROUP, KEY_RANK, launcher_rank());
    put_text(description, DESCRIPTION_GROUP, KEY_THREADS, options->threads);

    g_autofree char *engine = describe_engine(recording);
    put_text(description, "Recording", "Method", engine);
    put_text(description, "Recording", "Threads kept", options->threads);
    put_text(description, "Recording", "Setae version", SETAE_VERSION);
    describe_machine(recording, description);
    return description;
}

static void describe_real_rate(struct recording *recording)
{
    double seconds = (double)recording->running_time / SECOND;
    g_autoptr(GString) text = g_string_new(NULL);
    if (recording->perf && seconds)
        g_string_append_printf(text, "%.0f Hz from perf events",
                               recording->samples[ORIGIN_PERF] / seconds);
    if ((recording->has_timer || recording->samples[ORIGIN_RUNTIME]) && seconds)
        g_string_append_printf(text, "%s%.0f Hz from the timer", text->len ? ", " : "",
                               recording->samples[ORIGIN_RUNTIME] / seconds);
    put_text(recording->description, "Recording", "Real rate",
             text->len ? text->str : "no samples");
    uint64_t samples = recording->samples[recording->perf ? ORIGIN_PERF : ORIGIN_RUNTIME] +
                       recording->script_samples;
    g_key_file_set_uint64(recording->description, "Recording", "Samples", samples);
    if (samples)
        g_key_file_set_uint64(recording->description, DESCRIPTION_GROUP, KEY_SAMPLE_PERIOD,
                              recording->running_time / samples);
    if (recording->perf && recording->options->workers > 1)
        g_key_file_set_uint64(recording->description, "Recording", "Samples unwound by workers",
                              perf_source_early_stacks_used(recording->perf));
}

void describe_save(struct recording *recording)
{
    GKeyFile *description = recording->description;
    describe_real_rate(recording);
    if (recording->saver.is_own)
        put_text(description, "Recording", "Saved because", recording->trigger_cause);
    if (recording->saver.is_own && recording->options->every) {
        put_number(description, KEY_SEGMENT, recording->save_number);
        put_number(description, KEY_SEGMENT_START, recording->segment_start);
    }
    const char *const *notices = stacks_script_notices(recording->pipeline->stacks);
    g_autofree char *all = *notices ? g_strjoinv("\n", (char **)notices) : NULL;
    g_autofree char *masked = secrets_mask_name(recording->pipeline->history.secrets, all);
    if (!masked)
        return;
    g_auto(GStrv) lines = g_strsplit(masked, "\n", -1);
    g_autofree char *joined = g_strjoinv("; ", lines);
    put_text(description, "Recording", "Missing script frames", joined);
    for (char **line = lines; recording->saver.is_final && *line; line++)
        say("%s", *line);
}
