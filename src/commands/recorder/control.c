#include "commands/recorder/control.h"

#include <errno.h>
#include <unistd.h>

#include "commands/recorder/output.h"
#include "common/base/error.h"

static _Noreturn void save_and_exit(struct recording *recording,
                                    const struct control_request *request)
{
    const char *own = recording->options->output ? recording->options->output : DEFAULT_OUTPUT;
    g_autoptr(GError) error = NULL;
    recording_seal(recording);
    char *where = output_save(recording, request->path ? request->path : own, false, &error);
    control_reply(request->connection, where ? 0 : error_number(error),
                  where ? where : error->message);
    _exit(0);
}

/* A child does the saving, from its own copy of the history, so that the recording has no gap. */
static void save(struct recording *recording, const struct control_request *request)
{
    if (request->path && !output_is_plain_file(request->path) &&
        !g_file_test(request->path, G_FILE_TEST_IS_DIR)) {
        control_reply(request->connection, EINVAL,
                      "the recorder saves only to a file, not to a stream or a device");
        return;
    }
    recording_catch_up(recording);
    pid_t pid = fork();
    if (pid == 0)
        save_and_exit(recording, request);
    if (pid < 0) {
        control_reply(request->connection, errno, "cannot start a process to save the profile");
        return;
    }
    g_hash_table_add(recording->savers, GINT_TO_POINTER(pid));
    close(request->connection);
}

static void change_state(struct recording *recording, enum recording_state state)
{
    if (recording->starts_at != TIME_NEVER && recording->options->duration)
        recording->ends_at = clock_now() + recording->options->duration;
    recording->starts_at = TIME_NEVER;
    recording_drain(recording);
    pipeline_set_state(recording->pipeline, state, recording->drained_until);
    recording_update_journal(recording);
}

static bool is_from_owner(const struct recording *recording, const struct control_request *request)
{
    return recording_is_for_library(recording) && request->from_library &&
           request->pid == recording->root_pid;
}

static void accept_exit(struct recording *recording, const struct control_request *request)
{
    if (!is_from_owner(recording, request) || recording->options->wait_all ||
        recording->exit_connection >= 0) {
        control_reply(request->connection, 0, "");
        return;
    }
    recording->exit_connection = request->connection;
    recording->should_end = true;
    /* It ends only after the file is written, so the kernel's word would come too late. */
    recording_drain(recording);
    struct event end = {EVENT_PROCESS_END, recording->perf ? ORIGIN_PERF : ORIGIN_RUNTIME,
                        recording->drained_until, request->pid, request->pid};
    pipeline_accept(recording->pipeline, &end);
}

void control_handle(void *context, const struct control_request *request)
{
    struct recording *recording = context;
    enum control_command command = request->command;
    bool is_stopped = pipeline_state(recording->pipeline) == RECORDING_STOPPED;
    if (is_stopped &&
        (command == CONTROL_PAUSE || command == CONTROL_RESUME || command == CONTROL_SAVE)) {
        control_reply(request->connection, ESRCH, "the recording is stopped, and holds nothing");
        return;
    }
    switch (command) {
    case CONTROL_SAVE:
        save(recording, request);
        return;
    case CONTROL_EXIT:
        accept_exit(recording, request);
        return;
    case CONTROL_START:
    case CONTROL_RESUME:
        change_state(recording, RECORDING_ACTIVE);
        break;
    case CONTROL_PAUSE:
        change_state(recording, RECORDING_PAUSED);
        break;
    case CONTROL_STOP:
        change_state(recording, RECORDING_STOPPED);
        /* A program that stops its own recorder should stop paying for it. */
        recording->should_end |= is_from_owner(recording, request);
        if (recording->should_end)
            runtime_source_end(recording->runtime);
        break;
    case CONTROL_STATUS:
        break;
    }
    g_autofree char *status = recording_status_text(recording);
    control_reply(request->connection, 0, status);
}
