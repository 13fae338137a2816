#include "commands/recorder/output.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "commands/recorder/describe.h"
#include "common/base/error.h"
#include "read/analysis/summary.h"
#include "read/path/walk.h"
#include "read/profile/copy.h"
#include "read/replay/replay.h"

#define PROGRESS_AFTER (500 * MILLISECOND)
#define PROGRESS_PERIOD (100 * MILLISECOND)

struct progress {
    const char *step;
    uint64_t next; /* TIME_NEVER to show none */
    bool is_shown;
};

static void show_progress(void *context, double done)
{
    struct progress *progress = context;
    if (clock_now() < progress->next)
        return;
    fprintf(stderr, "\rsetae: %s, %.0f%%\033[K", progress->step, 100 * done);
    progress->next = clock_now() + PROGRESS_PERIOD;
    progress->is_shown = true;
}

/* "run.json.gz" becomes "run.%p.json.gz". */
static char *pattern_with_pid(const char *pattern)
{
    if (strstr(pattern, "%p"))
        return g_strdup(pattern);
    const char *slash = strrchr(pattern, '/'),
               *extension = strstr(slash ? slash : pattern, ".json");
    int stem = extension ? extension - pattern : (int)strlen(pattern);
    return g_strdup_printf("%.*s.%%p%s", stem, pattern, pattern + stem);
}

/* Returns the path of the first process's file. */
static char *save_split(const struct profile *profile, const char *pattern,
                        const struct save_options *options, GError **error)
{
    g_autofree char *first = NULL;
    g_autofree char *each = pattern_with_pid(pattern);
    for (uint32_t i = 0; i < profile->processes->len; i++) {
        g_autoptr(Profile) part = profile_extract(profile, i);
        profile_find_path(part);
        g_autofree char *path = output_expand(each, profile_process_at(profile, i)->id);
        if (!profile_save(part, path, options, error))
            return NULL;
        first = first ?: g_steal_pointer(&path);
    }
    return g_steal_pointer(&first);
}

/* The signal may come between two writes, so it is followed by others. */
static void keep_interrupting(G_GNUC_UNUSED int number)
{
    ualarm(50000, 0);
}

/* Nobody may be reading a FIFO or a pipe. A request to end then makes the waiting call fail. */
static void allow_interruption(bool is_allowed)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM};
    static struct sigaction actions[G_N_ELEMENTS(endings)];
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, endings[i]);
        if (is_allowed)
            sigaction(endings[i], &(struct sigaction){.sa_handler = keep_interrupting},
                      &actions[i]);
        sigprocmask(is_allowed ? SIG_UNBLOCK : SIG_BLOCK, &set, NULL);
        if (!is_allowed)
            sigaction(endings[i], &actions[i], NULL);
    }
    if (!is_allowed) {
        ualarm(0, 0);
        sigset_t alarm;
        sigemptyset(&alarm);
        sigaddset(&alarm, SIGALRM);
        sigtimedwait(&alarm, NULL, &(struct timespec){0});
    }
}

static char *save_whole(const struct recording *recording, const struct profile *profile,
                        const char *pattern, const struct save_options *options, GError **error)
{
    g_autofree char *pid = g_strdup_printf("%d", recording->root_pid);
    g_autofree char *path = output_expand(pattern, pid);
    bool is_stream = !output_is_plain_file(path);
    if (is_stream)
        allow_interruption(true);
    bool is_saved = profile_save(profile, path, options, error);
    if (is_stream)
        allow_interruption(false);
    return is_saved ? g_steal_pointer(&path) : NULL;
}

/* Adds to the error where the recording can still be had. */
static void rescue(const struct recording *recording, const struct profile *profile,
                   const struct save_options *options, GError *error)
{
    g_autofree char *place = NULL;
    if (recording->journal && !recording->journal_has_failed &&
        journal_is_in_place(recording->journal)) {
        place = g_strdup(journal_path(recording->journal));
    } else {
        g_autofree char *directory = g_dir_make_tmp("setae-XXXXXX", NULL);
        place = directory ? g_build_filename(directory, DEFAULT_OUTPUT, NULL) : NULL;
        if (!place || !profile_save(profile, place, options, NULL))
            return;
    }
    g_autofree char *cause = error->message;
    error->message = g_strdup_printf("%s; the recording is kept in %s", cause, place);
}

/* The summary says as much. */
static void warn_of_losses(const struct profile *profile)
{
    const struct profile_meta *meta = &profile->meta;
    if (meta->dropped_markers > 0 || meta->dropped_records > 0)
        say("dropped %.0f markers and %.0f other records", meta->dropped_markers,
            meta->dropped_records);
    FOR_EACH(const struct profile_finding, finding, profile->findings) {
        if (g_str_equal(finding->kind, "buffer-full"))
            say("%s", finding->text);
    }
}

char *output_save(struct recording *recording, const char *pattern, bool is_last, GError **error)
{
    const struct recorder_options *options = recording->options;
    struct pipeline *pipeline = recording->pipeline;
    bool is_talkative = is_last && !options->quiet;
    struct progress progress = {"naming functions", is_talkative && stderr_is_terminal()
                                                        ? clock_now() + PROGRESS_AFTER
                                                        : TIME_NEVER};
    describe_real_rate(recording);
    describe_missing_scripts(recording, is_last);
    g_autoptr(GPtrArray) stream = history_take_chunks(pipeline_history(pipeline));
    struct replay_input input = {stream,
                                 pipeline_history(pipeline)->whole_from,
                                 recording->description,
                                 pipeline_binaries(pipeline),
                                 show_progress,
                                 &progress};
    g_autoptr(Profile) profile = replay_history(&input, error);

    progress.step = "writing the profile";
    struct save_options saving = {options->format, options->embed_source, show_progress, &progress};
    bool splits = options->split || (recording_is_for_library(recording) && strstr(pattern, "%p"));
    g_autofree char *path = !profile ? NULL
                            : splits ? save_split(profile, pattern, &saving, error)
                                     : save_whole(recording, profile, pattern, &saving, error);
    if (progress.is_shown)
        fputs("\r\033[K", stderr);
    if (!path && profile && is_last)
        rescue(recording, profile, &saving, *error);
    if (!path)
        return NULL;

    unsigned others = splits ? profile->processes->len - 1 : 0;
    char *where = others
                      ? g_strdup_printf("saved %s and %u more, one for each process", path, others)
                      : g_strconcat("saved ", path, NULL);
    if (is_talkative) {
        summary_print(profile, output_is_plain_file(path) ? path : NULL, stderr);
        if (others)
            say("%s", where);
    } else if (is_last) {
        warn_of_losses(profile);
    }
    return where;
}
