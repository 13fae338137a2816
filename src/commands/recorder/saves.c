#include "commands/recorder/saves.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/recorder/breakdown.h"
#include "commands/recorder/describe.h"
#include "commands/recorder/output.h"
#include "common/base/error.h"
#include "common/secrets/secrets.h"

#define MOST_WAITING_SAVES 64
/* A trigger's save waits this long for what follows, and the next one this long after it. */
#define AFTERMATH SECOND
#define TRIGGER_SPACING (10 * SECOND)

static void answer(int connection, int code, const char *text)
{
    if (connection != NOBODY)
        reply_send(connection, code, text);
    else if (code)
        say("%s", text);
}

static bool ends_segment(const struct recording *recording)
{
    return recording->saver.is_own && recording->options->every && !recording->saver.is_final;
}

static void tell_failure(const struct recording *recording, int code, const char *cause)
{
    const struct saver *saver = &recording->saver;
    g_autofree char *text =
        ends_segment(recording)
            ? g_strdup_printf("segment %u was not saved, and goes into the next: %s",
                              recording->save_number, cause)
        : saver->connection == NOBODY && !saver->is_final
            ? g_strdup_printf("save %u is lost: %s", recording->save_number, cause)
            : g_strdup(cause);
    answer(saver->connection, code, text);
}

/* Returns an exit code. */
static int save(struct recording *recording, const char *path)
{
    const struct saver *saver = &recording->saver;
    g_autoptr(GError) error = NULL;
    describe_save(recording);
    g_autofree char *where = output_save(recording, path, &error);
    if (!where) {
        tell_failure(recording, error_number(error), error->message);
        return EXIT_FAILURE;
    }
    if (saver->is_final) /* before a program that waits for the answer can look */
        journal_destroy(g_steal_pointer(&recording->journal), true);
    answer(saver->connection, 0, where);
    if (saver->is_own && !saver->is_final && recording->trigger_cause && !recording->options->quiet)
        say("%s, because %s", where, recording->trigger_cause);
    return EXIT_SUCCESS;
}

/* If the kernel must kill for memory, it is to take the saver, and not the program or its parent.
 */
static void offer_to_oom_killer(void)
{
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (file >= 0) {
        G_GNUC_UNUSED ssize_t size = write(file, "1000", 4);
        close(file);
    }
}

static void end_save(struct recording *recording, int status)
{
    struct saver *saver = &recording->saver;
    bool lacked_memory = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_OUT_OF_MEMORY;
    bool broke_down = lacked_memory || WIFSIGNALED(status);
    if (broke_down) {
        g_autofree char *remains =
            breakdown_remains_text(recording->journal ? journal_path(recording->journal) : NULL);
        g_autofree char *cause =
            g_strdup_printf("the process that was saving %s%s%s",
                            lacked_memory                 ? "ran out of memory"
                            : WTERMSIG(status) == SIGKILL ? "was killed, perhaps for lack of memory"
                                                          : "crashed",
                            saver->is_final ? "; " : "", saver->is_final ? remains : "");
        tell_failure(recording, lacked_memory ? ENOMEM : EIO, cause);
    }
    if (saver->connection != NOBODY)
        close(saver->connection);
    recording->saved_count += saver->is_own && status == 0;
    if (saver->is_final) {
        recording->has_failed = status != 0 && !(broke_down && recording_is_launch(recording));
        journal_destroy(g_steal_pointer(&recording->journal), false);
    } else if (ends_segment(recording)) {
        recording_end_segment(recording, status == 0);
    }
    *saver = (struct saver){0};
}

void saves_reap(struct recording *recording)
{
    int status = 0;
    waitpid(recording->saver.pid, &status, 0);
    if (recording->pipeline)
        end_save(recording, status);
    recording->saver.pid = 0;
}

/* Neither wait may take the event itself out of a short history. */
static uint64_t within_history(const struct recording *recording, uint64_t time, unsigned parts)
{
    return recording->options->last ? MIN(time, recording->options->last / parts) : time;
}

/* `path` is NULL for the recording's own name, and then the save ends a segment. */
static void start_save(struct recording *recording, const char *path, int connection)
{
    if (pipeline_state(recording->pipeline) == RECORDING_STOPPED) {
        control_reply(connection, ESRCH, STOPPED_TEXT);
        return;
    }
    recording_catch_up(recording);
    uint64_t now = recording->drained_until;
    recording->saver = (struct saver){.connection = connection, .is_own = !path};
    recording->save_number += !path;
    pid_t pid = fork();
    if (pid == 0) {
        offer_to_oom_killer();
        recording_seal(recording);
        _exit(save(recording, path));
    }
    if (pid < 0) {
        answer(connection, errno, "cannot start a process to save the profile");
        close(connection);
        recording->save_number -= !path;
        recording->trigger_due = now + AFTERMATH;
        return;
    }
    recording->saver.pid = pid;
    if (!path && recording->trigger_cause) {
        recording->triggers_rest_until = now + within_history(recording, TRIGGER_SPACING, 2);
        g_clear_pointer(&recording->trigger_cause, g_free);
    }
    if (ends_segment(recording))
        pipeline_cut(recording->pipeline, now);
}

void saves_start_final(struct recording *recording)
{
    recording_seal(recording);
    recording_update_journal(recording);
    recording->saver = (struct saver){0, recording->exit_connection, true, true};
    recording->exit_connection = NOBODY;
    recording->save_number++;
    pid_t pid = fork();
    if (pid == 0) {
        offer_to_oom_killer();
        _exit(save(recording, NULL));
    }
    if (pid < 0) {
        end_save(recording, W_EXITCODE(save(recording, NULL), 0));
        return;
    }
    recording->saver.pid = pid;
    history_clear(&recording->pipeline->history); /* or the saver could not free it */
}

void saves_request(struct recording *recording, const struct control_request *request)
{
    if (request->path && !output_is_plain_file(request->path) &&
        !g_file_test(request->path, G_FILE_TEST_IS_DIR)) {
        control_reply(request->connection, EINVAL,
                      "the recorder saves only to a file, not to a stream or a device");
    } else if (recording->waiting_saves.length == MOST_WAITING_SAVES) {
        control_reply(request->connection, EBUSY, "too many saves are waiting for their turn");
    } else {
        struct control_request *kept = g_memdup2(request, sizeof *request);
        kept->path = g_strdup(request->path);
        g_queue_push_tail(&recording->waiting_saves, kept);
    }
}

static void notice_trigger(struct recording *recording)
{
    uint64_t now = recording->drained_until;
    g_autofree char *cause = recording->triggers ? triggers_take_cause(recording->triggers) : NULL;
    if (cause && !recording->trigger_cause &&
        pipeline_state(recording->pipeline) == RECORDING_ACTIVE) {
        recording->trigger_cause = secrets_mask_name(recording->pipeline->history.secrets, cause);
        recording->trigger_due =
            MAX(now + within_history(recording, AFTERMATH, 4), recording->triggers_rest_until);
    }
}

/* A segment goes on while the one before is being saved, and the next keeps to the schedule. */
static bool take_due_segment(struct recording *recording)
{
    uint64_t every = recording->options->every, now = recording->drained_until;
    if (!every || now < recording->next_segment)
        return false;
    recording->next_segment += ((now - recording->next_segment) / every + 1) * every;
    return true;
}

void saves_advance(struct recording *recording)
{
    while (!recording->saver.pid && recording->waiting_saves.length) {
        g_autofree struct control_request *request = g_queue_pop_head(&recording->waiting_saves);
        g_autofree char *path = (char *)request->path;
        start_save(recording, path, request->connection);
    }
    notice_trigger(recording);
    bool is_triggered =
        recording->trigger_cause && recording->drained_until >= recording->trigger_due;
    if (recording->phase == PHASE_RECORDING && !recording->saver.pid &&
        (is_triggered || take_due_segment(recording)) &&
        pipeline_state(recording->pipeline) != RECORDING_STOPPED)
        start_save(recording, NULL, NOBODY);
}
