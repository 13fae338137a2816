#include "commands/recorder/control.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/recorder/output.h"
#include "common/base/error.h"

#define MOST_WAITING_SAVES 64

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

static const char stopped_text[] = "the recording is stopped, and holds nothing";

/*
 * A child does the saving, from its own copy of the history, so that the recording has no gap. One
 * saves at a time, which bounds the memory and keeps an earlier save from replacing a later one.
 */
static void start_next_save(struct recording *recording)
{
    g_autofree struct control_request *request = g_queue_pop_head(&recording->waiting_saves);
    g_autofree char *path = (char *)request->path;
    if (pipeline_state(recording->pipeline) == RECORDING_STOPPED) {
        control_reply(request->connection, ESRCH, stopped_text);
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
    recording->saver = pid;
    close(request->connection);
}

void control_finish_saves(struct recording *recording)
{
    while (recording->saver || recording->waiting_saves.length) {
        if (recording->saver)
            waitpid(recording->saver, NULL, 0);
        recording->saver = 0;
        if (recording->waiting_saves.length)
            start_next_save(recording);
    }
}

static void queue_save(struct recording *recording, const struct control_request *request)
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

static void obey(struct recording *recording, const struct control_request *request)
{
    enum wire_command command = request->command;
    bool is_stopped = pipeline_state(recording->pipeline) == RECORDING_STOPPED;
    if (is_stopped &&
        (command == COMMAND_PAUSE || command == COMMAND_RESUME || command == COMMAND_SAVE)) {
        control_reply(request->connection, ESRCH, stopped_text);
        return;
    }
    switch (command) {
    case COMMAND_SAVE:
        queue_save(recording, request);
        return;
    case COMMAND_FIND:
        control_reply(
            request->connection,
            process_lives(tasks_process(pipeline_tasks(recording->pipeline), request->subject))
                ? 0
                : ESRCH,
            "");
        return;
    case COMMAND_EXIT:
        accept_exit(recording, request);
        return;
    case COMMAND_START:
    case COMMAND_RESUME:
        change_state(recording, RECORDING_ACTIVE);
        break;
    case COMMAND_PAUSE:
        change_state(recording, RECORDING_PAUSED);
        break;
    case COMMAND_STOP:
        change_state(recording, RECORDING_STOPPED);
        /* A program that stops its own recorder should stop paying for it. */
        recording->should_end |= is_from_owner(recording, request);
        if (recording->should_end)
            runtime_source_end(recording->runtime);
        break;
    default:
        break;
    }
    g_autofree char *status = recording_status_text(recording);
    control_reply(request->connection, 0, status);
}

void control_serve(struct recording *recording)
{
    struct request_message message;
    struct control_request request;
    while (requests_next(&recording->requests, runtime_source_session(recording->runtime), &message,
                         &request)) {
        recording_drain(recording); /* takes in new members, which see the state when answered */
        obey(recording, &request);
    }
    while (!recording->saver && recording->waiting_saves.length)
        start_next_save(recording);
}
