#include "commands/recorder/saves.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/recorder/output.h"
#include "common/base/error.h"
#include "read/history_decoder/description.h"

#define MOST_WAITING_SAVES 64
/* A trigger's save waits this long for what follows, and the next one this long after it. */
#define AFTERMATH SECOND
#define TRIGGER_SPACING (10 * SECOND)

#define NOBODY (-1)

static void answer(int connection, int code, const char *text)
{
    if (connection != NOBODY)
        control_reply(connection, code, text);
    else if (code)
        say("%s", text);
}

void saves_begin_own(struct recording *recording)
{
    recording->save_number++;
    if (!recording->options->every)
        return;
    recording_drop_failed_journal(recording);
    g_key_file_set_uint64(recording->description, DESCRIPTION_GROUP, KEY_SEGMENT,
                          recording->save_number);
    g_key_file_set_uint64(recording->description, DESCRIPTION_GROUP, KEY_SEGMENT_START,
                          recording->segment_start);
}

static _Noreturn void save_and_exit(struct recording *recording, const char *path, int connection)
{
    const char *cause = path ? NULL : recording->trigger_cause;
    if (path) /* a segment whose saver could not start has left its number */
        g_key_file_remove_key(recording->description, DESCRIPTION_GROUP, KEY_SEGMENT, NULL);
    g_autoptr(GError) error = NULL;
    recording_seal(recording);
    char *where = output_save(recording, path, false, &error);
    if (!where && connection == NOBODY)
        g_prefix_error(&error, "save %u is lost: ", recording->save_number);
    answer(connection, where ? 0 : error_number(error), where ? where : error->message);
    if (where && cause && !recording->options->quiet)
        say("%s, because %s", where, cause);
    _exit(0);
}

/* Neither wait may take the event itself out of a short history. */
static uint64_t within_history(const struct recording *recording, uint64_t time, unsigned parts)
{
    return recording->options->last ? MIN(time, recording->options->last / parts) : time;
}

static void end_own_save(struct recording *recording)
{
    uint64_t now = recording->drained_until;
    if (recording->trigger_cause)
        recording->triggers_rest_until = now + within_history(recording, TRIGGER_SPACING, 2);
    g_clear_pointer(&recording->trigger_cause, g_free);
    if (recording->options->every)
        recording_begin_segment(recording, now);
}

/* `path` is NULL for the recording's own name, and then the save ends a segment. */
static void start_save(struct recording *recording, const char *path, int connection)
{
    if (pipeline_state(recording->pipeline) == RECORDING_STOPPED) {
        answer(connection, ESRCH, STOPPED_TEXT);
        return;
    }
    recording_catch_up(recording);
    if (!path)
        saves_begin_own(recording);
    pid_t pid = fork();
    if (pid == 0)
        save_and_exit(recording, path, connection);
    if (pid < 0) {
        answer(connection, errno, "cannot start a process to save the profile");
        recording->save_number -= !path;
        recording->trigger_due = recording->drained_until + AFTERMATH;
        return;
    }
    recording->saver = pid;
    if (connection != NOBODY)
        close(connection);
    if (!path)
        end_own_save(recording);
}

static void start_requested_save(struct recording *recording)
{
    g_autofree struct control_request *request = g_queue_pop_head(&recording->waiting_saves);
    g_autofree char *path = (char *)request->path;
    start_save(recording, path, request->connection);
}

void saves_reap(struct recording *recording)
{
    int status = 0;
    waitpid(recording->saver, &status, 0);
    recording->saver = 0;
    if (WIFSIGNALED(status))
        say("a save is lost: the process that was writing it ended with signal %d (%s)",
            WTERMSIG(status), g_strsignal(WTERMSIG(status)));
}

static void notice_trigger(struct recording *recording)
{
    uint64_t now = recording->drained_until;
    g_autofree char *cause = recording->triggers ? triggers_take_cause(recording->triggers) : NULL;
    if (cause && !recording->trigger_cause &&
        pipeline_state(recording->pipeline) == RECORDING_ACTIVE) {
        recording->trigger_cause = g_steal_pointer(&cause);
        recording->trigger_due =
            MAX(now + within_history(recording, AFTERMATH, 4), recording->triggers_rest_until);
    }
}

void saves_finish(struct recording *recording)
{
    while (recording->saver || recording->waiting_saves.length) {
        if (recording->saver)
            saves_reap(recording);
        if (recording->waiting_saves.length)
            start_requested_save(recording);
    }
    notice_trigger(recording);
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
    while (!recording->saver && recording->waiting_saves.length)
        start_requested_save(recording);
    notice_trigger(recording);
    bool is_triggered =
        recording->trigger_cause && recording->drained_until >= recording->trigger_due;
    if (!recording->saver && (is_triggered || take_due_segment(recording)) &&
        pipeline_state(recording->pipeline) != RECORDING_STOPPED)
        start_save(recording, NULL, NOBODY);
}
