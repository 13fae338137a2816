#include "commands/recorder/output.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/scratch.h"
#include "read/profile/copy.h"
#include "read/profile/wording.h"
#include "read/profile_builder/replay.h"
#include "read/render/text/summary.h"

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

/* One save. */
struct job {
    const struct recording *recording;
    const char *pattern;
    bool is_surplus;
    struct save_options options;
};

/* The signal may come between two writes, so it is followed by others. */
static void keep_interrupting(G_GNUC_UNUSED int number)
{
    ualarm(50000, 0);
}

/* Nobody may be reading a FIFO or a pipe. A request to end then makes the waiting call fail. */
static bool save_to_stream(const struct job *job, const struct profile *profile, const char *path,
                           GError **error)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        sigaction(endings[i], &(struct sigaction){.sa_handler = keep_interrupting}, NULL);
        sigaddset(&set, endings[i]);
    }
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    bool is_saved = profile_save(profile, path, &job->options, error);
    sigprocmask(SIG_BLOCK, &set, NULL);
    ualarm(0, 0);
    return is_saved;
}

static bool lacks_room(const GError *error)
{
    return error_number(error) == ENOSPC || error_number(error) == EDQUOT;
}

/* First that of a journal which has failed, and then that of the oldest files. */
static bool make_room(const struct job *job, const char *path, uint64_t size)
{
    const struct recording *recording = job->recording;
    if (!recording->saver.is_own || job->is_surplus)
        return false;
    if (recording->options->every && recording->journal_has_failed &&
        journal_give_up_room(recording->journal))
        return true;
    g_autofree char *folder = g_path_get_dirname(path);
    struct statvfs disk = {0};
    statvfs(folder, &disk);
    /* A quota does not show. */
    uint64_t lacking = excess(size, disk.f_bavail * disk.f_frsize) ?: size;
    return aftercare_make_room(&recording->aftercare, recording->save_number, lacking);
}

static bool save_to_file(const struct job *job, const struct profile *profile, const char *path,
                         GError **error)
{
    for (uint64_t size = 0; !profile_save(profile, path, &job->options, error);) {
        if (!lacks_room(*error))
            return false;
        /* The room that is lacking may be that which the profile itself has taken. */
        if (!scratch_move_to_memory()) {
            size = size ?: profile_file_size(profile, path, &job->options);
            if (!size || !make_room(job, path, size))
                return false;
        }
        g_clear_error(error);
    }
    return true;
}

/* Returns the path. */
static char *save_file(const struct job *job, const struct profile *profile, const char *pattern,
                       const char *pid, GError **error)
{
    unsigned number = job->recording->save_number;
    g_autofree char *path = output_expand(pattern, pid, number);
    if (!(output_is_plain_file(path) ? save_to_file : save_to_stream)(job, profile, path, error))
        return NULL;
    const struct profile_meta *meta = &profile->meta;
    struct saved_file file = {job->recording->saver.is_own ? number : 0,
                              (meta->start_time + meta->start) / 1e3,
                              (meta->start_time + meta->end) / 1e3, job->is_surplus};
    aftercare_tell(&job->recording->aftercare, file, path);
    return g_steal_pointer(&path);
}

/* Returns the path of the first process's file. */
static char *save_split(const struct job *job, const struct profile *profile, GError **error)
{
    g_autofree char *first = NULL;
    g_autofree char *each = pattern_with(job->pattern, 'p');
    for (uint32_t i = 0; i < profile->processes->len; i++) {
        g_autoptr(Profile) part = profile_extract(profile, i);
        g_autofree char *path =
            save_file(job, part, each, profile_process_at(profile, i)->id, error);
        if (!path)
            return NULL;
        first = first ?: g_steal_pointer(&path);
    }
    return g_steal_pointer(&first);
}

/* Adds to the error where the recording can still be had. */
static void rescue(const struct recording *recording, const struct profile *profile, GError *error)
{
    g_autofree char *place = NULL;
    if (recording->journal && !recording->journal_has_failed &&
        journal_is_in_place(recording->journal)) {
        place = g_strdup(journal_path(recording->journal));
    } else {
        g_autofree char *directory = g_dir_make_tmp("setae-XXXXXX", NULL);
        place = directory ? g_build_filename(directory, DEFAULT_OUTPUT, NULL) : NULL;
        if (!place || !profile_save(profile, place, &(struct save_options){FORMAT_FIREFOX}, NULL))
            return;
    }
    g_autofree char *cause = error->message;
    error->message = g_strdup_printf("%s; the recording is kept in %s", cause, place);
}

/* The summary says as much. */
static void warn_of_losses(const struct profile *profile)
{
    const struct profile_meta *meta = &profile->meta;
    g_autofree char *subject =
        isnan(meta->segment) ? g_strdup("") : g_strdup_printf("segment %.0f: ", meta->segment);
    if (meta->dropped_markers > 0 || meta->dropped_records > 0)
        say("%sdropped %.0f markers and %.0f other records", subject, meta->dropped_markers,
            meta->dropped_records);
    FOR_EACH(const struct profile_finding, finding, profile->findings) {
        g_autofree char *text = finding_text(profile, finding);
        if (finding->kind == FINDING_BUFFER_FULL)
            say("%s%s", subject, text);
    }
}

/* An uneventful end is worth less than the incidents that fill --keep. */
static bool is_surplus(const struct recording *recording)
{
    const struct recorder_options *options = recording->options;
    bool has_crashed = WIFSIGNALED(recording->parent.wait_status) && !recording->was_asked_to_end;
    return recording->saver.is_final && !options->every && options->keep &&
           recording->saved_count >= options->keep && !recording->trigger_cause && !has_crashed;
}

char *output_save(struct recording *recording, const char *pattern, GError **error)
{
    bool is_last = recording->saver.is_final;
    const struct recorder_options *options = recording->options;
    struct pipeline *pipeline = recording->pipeline;
    bool is_talkative = is_last && !options->quiet;
    struct progress progress = {"naming functions", is_talkative && stderr_is_terminal()
                                                        ? clock_now() + PROGRESS_AFTER
                                                        : TIME_NEVER};
    struct job job = {recording, pattern ?: options->output ?: DEFAULT_OUTPUT, is_surplus(recording),
                      {options->format, options->embed_source, show_progress, &progress}};
    g_autofree char *pid = g_strdup_printf("%d", recording->root_pid);
    g_autofree char *likely_path = output_expand(job.pattern, pid, recording->save_number);
    g_autoptr(GPtrArray) stream = history_take_chunks(&pipeline->history);
    struct replay_input input = {stream,
                                 pipeline->history.whole_from,
                                 recording->description,
                                 pipeline->binaries,
                                 show_progress,
                                 &progress,
                                 output_is_plain_file(likely_path) ? likely_path : NULL,
                                 pipeline->history.secrets};
    g_autoptr(Profile) profile = replay_history(&input, error);

    /* The last of its threads may have ended just before the segment began, or none be wanted. */
    if (!profile && options->every &&
        (options->threads || (is_last && recording->save_number > 1))) {
        g_clear_error(error);
        return g_strdup("");
    }

    progress.step = "writing the profile";
    bool splits =
        options->split || (recording_is_for_library(recording) && pattern_has(job.pattern, 'p'));
    g_autofree char *path = !profile ? NULL
                            : splits ? save_split(&job, profile, error)
                                     : save_file(&job, profile, job.pattern, pid, error);
    if (progress.is_shown)
        fputs("\r\033[K", stderr);
    if (!path && profile && is_last)
        rescue(recording, profile, *error);
    if (!path)
        return NULL;

    unsigned others = splits ? profile->processes->len - 1 : 0;
    char *where = others
                      ? g_strdup_printf("saved %s and %u more, one for each process", path, others)
                      : g_strconcat("saved ", path, NULL);
    if (is_talkative && job.is_surplus) {
        say("--keep keeps the earlier saves, and not the end of the recording");
    } else if (is_talkative) {
        summary_print(profile,
                      output_is_plain_file(path) && options->format != FORMAT_PPROF ? path : NULL,
                      stderr);
        if (options->every && recording->save_number > 1)
            say("that was the last of %u segments%s", recording->save_number,
                options->format == FORMAT_PPROF ? "" : ", which 'setae merge' joins");
        if (others || options->format == FORMAT_PPROF)
            say("%s", where);
    } else if (is_last || !isnan(profile->meta.segment)) {
        warn_of_losses(profile);
    }
    return where;
}
