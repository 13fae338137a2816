#include "commands/recorder/recorder.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/recorder/attach.h"
#include "commands/recorder/breakdown.h"
#include "commands/recorder/control.h"
#include "commands/recorder/describe.h"
#include "commands/recorder/file_name.h"
#include "commands/recorder/launch.h"
#include "commands/recorder/saves.h"
#include "commands/recorder/signals.h"
#include "common/base/error.h"
#include "read/formats/destination.h"
#include "record/rings/timers.h"

/* Larger blocks get mappings of their own, so that a dropped chunk goes back to the system. */
#define OWN_MAPPING_SIZE (192 << 10)
#define FIRST_POLL_AFTER (3 * MILLISECOND)

static char *output_path(const struct recording *recording)
{
    g_autofree char *pid = g_strdup_printf("%d", recording->root_pid);
    return recording->options->output ? output_expand(recording->options->output, pid, 0) : NULL;
}

static bool check_request(struct recording *recording, GError **error)
{
    const struct recorder_options *options = recording->options;
    if (!recorder_options_check(options, error))
        return false;
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    if (!self || atoi(self) != getpid())
        return fail(error,
                    "/proc is missing or is that of another pid namespace: mount this one's");
    if (!options->command && !attach_check(recording, error))
        return false;
    g_autofree char *path = output_path(recording);
    if (path && options->split && !output_is_plain_file(path))
        return fail(error, "a file for each process needs a file name, and %s is none", path);
    if (path && (options->every || options->trigger_count || options->keep || options->on_save) &&
        !output_is_plain_file(path))
        return fail(error,
                    "--every, --keep, --save-on and --on-save need a file name, and %s is none",
                    path);
    return !path || destination_check(path, error);
}

static void choose_timer(struct recording *recording)
{
    enum engine engine = recording->options->engine;
    bool can_enter = recording_is_launch(recording) || recording_is_for_library(recording);
    if (engine == ENGINE_PERF)
        return;
    if (recording->perf && perf_source_sees_kernel(recording->perf)) {
        recording->has_script_timer =
            can_enter && !recording->options->is_native_only && !cpu_timers_interrupt_calls();
        return;
    }
    if (!can_enter)
        recording->timer_refusal = "the timer cannot enter a running process";
    else if (engine == ENGINE_AUTO && cpu_timers_interrupt_calls())
        recording->timer_refusal = TIMERS_INTERRUPT;
    recording->has_timer = !recording->timer_refusal;
}

static bool open_engines(struct recording *recording, GError **error)
{
    const struct recorder_options *options = recording->options;
    if (options->engine != ENGINE_TIMER) {
        g_autoptr(GError) refusal = NULL;
        struct perf_source_options perf = {options->interval, options->stack_size,
                                           recording_is_launch(recording)};
        recording->perf = perf_source_create(&perf, &refusal);
        if (refusal && options->engine == ENGINE_PERF) {
            g_set_error(error, SETAE_ERROR, refusal->code,
                        "cannot use perf events: %s (see 'setae doctor')", refusal->message);
            return false;
        }
        recording->perf_refusal = refusal ? g_strdup(refusal->message) : NULL;
    }
    if (!recording_is_launch(recording) && !attach_try_perf(recording, error))
        return false;

    choose_timer(recording);
    struct runtime_source_options runtime = {
        .timer_interval =
            recording->has_timer || recording->has_script_timer ? options->interval : 0,
        .times_only_scripts = recording->has_script_timer,
        .is_native_only = options->is_native_only,
        .stack_size = options->runtime_stack_size,
        .follows_files = options->follows_files,
        .allocation_interval = options->allocation_interval,
        .reports_modules = !recording->perf,
        .buffer_size = options->buffer_size,
        .root_pid = recording->root_pid,
    };
    recording->runtime = runtime_source_create(&runtime, error);
    return recording->runtime &&
           listener_init(&recording->requests,
                         &runtime_source_session(recording->runtime)->recorder, SOCKET_CONTROL,
                         error);
}

static void open_pipeline(struct recording *recording)
{
    const struct recorder_options *options = recording->options;
    recording_open(recording);
    uint64_t now = recording->origin;
    struct discovery *discovery = poller_discovery(recording->poller);
    discovery_begin(discovery, now);
    discovery->saver = &recording->saver.pid;
    discovery->helpers[0] =
        recording_is_for_library(recording) ? getppid() : recording->witness.pid;
    discovery->helpers[1] = recording->aftercare.pid;
    discovery->helpers[2] = recording->service.helper;

    recording->next_poll = clock_now() + FIRST_POLL_AFTER;
    recording->starts_at = options->delay ? now + options->delay : TIME_NEVER;
    recording->ends_at = options->duration ? now + options->delay + options->duration : TIME_NEVER;
    if (options->delay || options->starts_paused)
        pipeline_set_state(recording->pipeline,
                           options->delay ? RECORDING_STOPPED : RECORDING_PAUSED, now);
}

static bool start(struct recording *recording, const struct inheritance *inheritance,
                  GError **error)
{
    const struct recorder_options *options = recording->options;
    if (recording->signals < 0) {
        fail_errno(error, errno, "cannot watch for signals");
        return false;
    }
    if (!check_request(recording, error) ||
        !aftercare_start(&recording->aftercare, options->on_save, options->keep, error))
        return false;
    if (recording_is_launch(recording))
        witness_start(&recording->witness, options->command);
    if ((recording_is_launch(recording) && !service_start(&recording->service, error)) ||
        !open_engines(recording, error))
        return false;
    open_pipeline(recording);
    if (recording_is_launch(recording) && !launch_command(recording, inheritance, error))
        return false;
    /* Only now, since the command would inherit them. Huge pages would fill every sparse table. */
    descriptors_raise_limit();
    breakdown_catch_crashes();
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (!recording_is_launch(recording)) {
        attach_tree(recording);
        recording_announce_engine(recording);
    }

    machine_poll_load(recording->machine, clock_now());
    recording->next_load = clock_now() + LOAD_PERIOD;
    recording->description = describe_recording(recording);
    g_autofree char *output = output_path(recording);
    if (output && output_is_plain_file(output)) {
        recording_open_journal(recording, output);
        if (recording_is_launch(recording))
            launch_close_inherited(inheritance);
    }
    recording->status.is_enabled = !options->quiet && stderr_is_terminal();
    recording->phase = PHASE_RECORDING;
    return true;
}

static bool has_ended(const struct recording *recording)
{
    const struct tasks *tasks = recording->pipeline->tasks;
    bool waits_for_all = recording->options->wait_all && !recording->was_asked_to_end;
    if (recording->should_end || recording->drained_until >= recording->ends_at)
        return true;
    if (recording_is_launch(recording))
        return waits_for_all ? recording->parent.has_no_children : !recording->parent.command;
    for (unsigned i = 0; i < recording->attached->len; i++) {
        if (process_lives(tasks_process(tasks, g_array_index(recording->attached, int32_t, i))))
            return false;
    }
    return !waits_for_all || tasks_living_processes(tasks) == 0;
}

static void run(struct recording *recording)
{
    enum {
        SIGNALS,
        REQUESTS,
        NOTIFICATIONS,
        PERF,
        WATCH_COUNT
    };
    struct pollfd watches[WATCH_COUNT] = {
        [SIGNALS] = {recording->signals, POLLIN},
        [REQUESTS] = {recording->requests.watcher, POLLIN},
        [NOTIFICATIONS] = {recording->service.inbox, POLLIN},
        [PERF] = {recording->perf ? perf_source_descriptor(recording->perf) : -1, POLLIN},
    };
    while (!has_ended(recording)) {
        uint64_t wake_at = MIN(recording->next_poll, MIN(recording->starts_at, recording->ends_at));
        ppoll(watches, WATCH_COUNT, &(struct timespec){.tv_nsec = excess(wake_at, clock_now())},
              NULL);
        if (watches[NOTIFICATIONS].revents)
            service_relay(&recording->service, &recording->parent.command);
        recording_drain(recording);
        if (recording->drained_until >= recording->starts_at) {
            recording->starts_at = TIME_NEVER;
            pipeline_set_state(recording->pipeline,
                               recording->options->starts_paused ? RECORDING_PAUSED
                                                                 : RECORDING_ACTIVE,
                               recording->drained_until);
        }
        recording_do_rounds(recording);
        if (watches[SIGNALS].revents)
            signals_handle(recording);
        recording->signals_read_at = recording->drained_until;
        if (watches[REQUESTS].revents)
            control_serve(recording);
        if (!has_ended(recording))
            saves_advance(recording);
    }
}

/* With no recording to see to: waits for a signal or a notification, and passes it on. */
static void stand_by(struct recording *recording)
{
    struct pollfd watches[] = {{recording->signals, POLLIN}, {recording->service.inbox, POLLIN}};
    poll(watches, G_N_ELEMENTS(watches), -1);
    recording->signals_read_at = clock_now();
    service_relay(&recording->service, &recording->parent.command);
    signals_handle(recording);
}

static void finish(struct recording *recording)
{
    recording_catch_up(recording);
    /* From here on, whatever still runs pays nothing. */
    if (recording->perf)
        perf_source_stop(recording->perf);
    runtime_source_end(recording->runtime);
    status_line_clear(&recording->status);
    recording->phase = PHASE_ENDING;
    for (saves_advance(recording); recording->saver.pid; saves_advance(recording))
        stand_by(recording);

    recording->phase = PHASE_OVER;
    if (pipeline_state(recording->pipeline) != RECORDING_STOPPED && recording->options->output) {
        for (saves_start_final(recording); recording->saver.pid;)
            stand_by(recording);
        return;
    }
    if (!recording_is_for_library(recording))
        say("nothing was saved: %s", recording->starts_at == TIME_NEVER
                                         ? "the recording had been stopped"
                                         : "the delay had not yet passed");
    journal_destroy(g_steal_pointer(&recording->journal), true);
    if (recording->exit_connection != NOBODY)
        control_reply(recording->exit_connection, 0, "");
}

static void close_stages(struct recording *recording)
{
    g_clear_pointer(&recording->perf, perf_source_destroy);
    g_clear_pointer(&recording->poller, poller_destroy);
    g_clear_pointer(&recording->pipeline, pipeline_destroy);
    g_clear_pointer(&recording->queue, event_queue_destroy);
    g_clear_pointer(&recording->runtime, runtime_source_destroy);
    g_clear_pointer(&recording->machine, machine_destroy);
    g_clear_pointer(&recording->description, g_key_file_unref);
    g_clear_pointer(&recording->perf_refusal, g_free);
    g_clear_pointer(&recording->triggers, triggers_destroy);
    g_strfreev(recording->thread_filter);
    g_clear_pointer(&recording->trigger_cause, g_free);
    g_clear_pointer(&recording->journal_path, g_free);
    g_array_unref(recording->attached);
    listener_deinit(&recording->requests);
}

/* The command may run on after the end of its recording. */
static void see_command_out(struct recording *recording)
{
    for (launch_reap(recording); recording->parent.command || recording->saver.pid;)
        stand_by(recording);
    service_relay(&recording->service, &recording->parent.command);
    service_stop(&recording->service);
    witness_stop(&recording->witness);
    aftercare_finish(&recording->aftercare, recording->signals);
}

int recorder_run(const struct recorder_options *options)
{
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_SIZE);
    struct inheritance inheritance;
    inheritance_init(&inheritance);
    struct recording recording = {
        .options = options,
        .attached = g_array_new(false, false, sizeof(int32_t)),
        .signals = signals_take_over(),
        .service.inbox = -1,
        .exit_connection = NOBODY,
    };
    breakdown_prepare(&recording);
    g_autoptr(GError) failure = NULL;
    bool has_started = start(&recording, &inheritance, &failure);
    inheritance_deinit(&inheritance);

    if (recording_is_for_library(&recording)) {
        g_autofree char *welcome = has_started ? runtime_source_welcome(recording.runtime) : NULL;
        reply_send(options->library_socket, failure ? error_number(failure) : 0,
                   failure ? failure->message : welcome);
    } else if (failure) {
        say("%s", failure->message);
    }
    if (has_started) {
        run(&recording);
        finish(&recording);
    }
    close_stages(&recording);
    see_command_out(&recording);
    breakdown_prepare(NULL);
    if (failure && failure->domain == LAUNCH_ERROR)
        return W_EXITCODE(failure->code, 0);
    return failure || recording.has_failed ? W_EXITCODE(EXIT_OWN_FAILURE, 0)
                                           : recording.parent.wait_status;
}

int recorder_see_command_out(char **arguments)
{
    struct recorder_options options = {.library_socket = -1};
    struct recording recording = {.options = &options, .signals = signals_take_over()};
    if (!breakdown_recover(&recording, arguments)) {
        say("'%s' is started by a recorder, and not by hand", BREAKDOWN_COMMAND);
        return W_EXITCODE(EXIT_OWN_FAILURE, 0);
    }
    if (recording.parent.command)
        witness_start(&recording.witness, arguments);
    see_command_out(&recording);
    return recording.parent.wait_status;
}
