#include "commands/recorder/recorder.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands/recorder/attach.h"
#include "commands/recorder/control.h"
#include "commands/recorder/describe.h"
#include "commands/recorder/launch.h"
#include "commands/recorder/output.h"
#include "commands/recorder/saves.h"
#include "commands/recorder/signals.h"
#include "common/base/error.h"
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
    return !path || profile_check_writable(path, error);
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
    discovery->saver = &recording->saver;
    discovery->aftercare = recording->aftercare.pid;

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
    if (!open_engines(recording, error))
        return false;
    open_pipeline(recording);
    if (recording_is_launch(recording) && !launch_command(recording, inheritance, error))
        return false;
    /* Only now, since the command would inherit them. Huge pages would fill every sparse table. */
    descriptors_raise_limit();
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
    return true;
}

static bool has_ended(const struct recording *recording)
{
    const struct tasks *tasks = pipeline_tasks(recording->pipeline);
    bool waits_for_all = recording->options->wait_all && !recording->was_asked_to_end;
    if (recording->should_end || recording->drained_until >= recording->ends_at)
        return true;
    if (recording_is_launch(recording))
        return waits_for_all ? recording->has_no_children : recording->root_was_reaped;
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
        PERF,
        WATCH_COUNT
    };
    struct pollfd watches[WATCH_COUNT] = {
        [SIGNALS] = {recording->signals, POLLIN},
        [REQUESTS] = {recording->requests.watcher, POLLIN},
        [PERF] = {recording->perf ? perf_source_descriptor(recording->perf) : -1, POLLIN},
    };
    while (!has_ended(recording)) {
        uint64_t wake_at = MIN(recording->next_poll, MIN(recording->starts_at, recording->ends_at));
        ppoll(watches, WATCH_COUNT, &(struct timespec){.tv_nsec = excess(wake_at, clock_now())},
              NULL);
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

static bool finish(struct recording *recording, GError **error)
{
    const struct recorder_options *options = recording->options;
    recording_catch_up(recording);
    /* From here on, whatever still runs pays nothing. */
    if (recording->perf)
        perf_source_stop(recording->perf);
    runtime_source_end(recording->runtime);
    status_line_clear(&recording->status);
    saves_finish(recording);

    bool has_history = pipeline_state(recording->pipeline) != RECORDING_STOPPED;
    g_autofree char *where = NULL;
    if (has_history && options->output) {
        recording_seal(recording);
        recording_update_journal(recording);
        saves_begin_own(recording);
        where = output_save(recording, NULL, true, error);
    } else if (!recording_is_for_library(recording)) {
        say("nothing was saved: %s", recording->starts_at == TIME_NEVER
                                         ? "the recording had been stopped"
                                         : "the delay had not yet passed");
    }
    bool is_good = where || !has_history || !options->output;
    journal_destroy(g_steal_pointer(&recording->journal), is_good);
    return is_good;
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
    g_clear_pointer(&recording->trigger_cause, g_free);
    g_clear_pointer(&recording->journal_path, g_free);
    g_array_unref(recording->attached);
    listener_deinit(&recording->requests);
}

/* It may run on after the end of its recording. */
static void wait_for_command(struct recording *recording)
{
    launch_reap(recording);
    for (signals_handle(recording); !recording->has_no_children && !recording->root_was_reaped;
         signals_handle(recording)) {
        poll(&(struct pollfd){recording->signals, POLLIN}, 1, -1);
        recording->signals_read_at = clock_now();
    }
}

bool recorder_run(const struct recorder_options *options, int *wait_status, GError **error)
{
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_SIZE);
    struct inheritance inheritance;
    inheritance_init(&inheritance);
    struct recording recording = {
        .options = options,
        .attached = g_array_new(false, false, sizeof(int32_t)),
        .signals = signals_take_over(),
        .exit_connection = -1,
    };
    g_autoptr(GError) failure = NULL;
    bool has_started = start(&recording, &inheritance, &failure);
    inheritance_deinit(&inheritance);

    if (recording_is_for_library(&recording)) {
        g_autofree char *welcome = has_started ? runtime_source_welcome(recording.runtime) : NULL;
        reply_send(options->library_socket, failure ? error_number(failure) : 0,
                   failure ? failure->message : welcome);
    }
    if (has_started) {
        run(&recording);
        finish(&recording, &failure);
    }
    if (recording.exit_connection >= 0)
        control_reply(recording.exit_connection, failure ? error_number(failure) : 0,
                      failure ? failure->message : "");
    close_stages(&recording);
    if (has_started && recording_is_launch(&recording))
        wait_for_command(&recording);
    witness_stop(&recording.witness);
    aftercare_finish(&recording.aftercare, recording.signals);
    close(recording.signals);

    *wait_status = recording.wait_status;
    if (!failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}
