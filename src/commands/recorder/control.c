#include "commands/recorder/control.h"

#include <errno.h>

#include "commands/recorder/saves.h"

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
        control_reply(request->connection, ESRCH, STOPPED_TEXT);
        return;
    }
    switch (command) {
    case COMMAND_SAVE:
        saves_request(recording, request);
        return;
    case COMMAND_FIND:
        control_reply(
            request->connection,
            process_lives(tasks_process(recording->pipeline->tasks, request->subject)) ? 0 : ESRCH,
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
}
