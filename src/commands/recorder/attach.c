#include "commands/recorder/attach.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/error.h"
#include "record/perf/open.h"

/* Threads that are born during a scan are found by the next, unless they inherit the events. */
#define MOST_SCANS 8

static int32_t process_with_id(int32_t id, GError **error)
{
    char text[PROC_TEXT_SIZE];
    uint64_t pid, threads = 0;
    if (kill(id, 0) < 0 && errno == EPERM) {
        g_set_error(error, SETAE_ERROR, EPERM,
                    "cannot attach to process %d: it belongs to another user", id);
        return 0;
    }
    proc_read(text, sizeof text, "/proc/%d/status", id);
    const char *state = proc_field(text, "State:");
    proc_number(text, "Threads:", &threads);
    if (!state || !proc_number(text, "Tgid:", &pid) || (*state == 'Z' && threads <= 1)) {
        g_set_error(error, SETAE_ERROR, ESRCH, "cannot attach to process %d: %s", id,
                    state ? "it has exited" : "there is no such process");
        return 0;
    }
    return pid;
}

bool attach_check(struct recording *recording, GError **error)
{
    for (const int32_t *id = recording->options->pids; *id; id++) {
        int32_t pid = process_with_id(*id, error);
        if (!pid)
            return false;
        g_array_append_val(recording->attached, pid);
    }
    recording->root_pid = g_array_index(recording->attached, int32_t, 0);
    return true;
}

bool attach_try_perf(struct recording *recording, GError **error)
{
    int code = recording->perf ? perf_source_probe(recording->perf, recording->root_pid) : 0;
    if (code == 0 || code == ESRCH)
        return true;
    recording->perf_refusal =
        code == EACCES ? g_strdup("the process may not be traced") : perf_refusal_text(code);
    g_clear_pointer(&recording->perf, perf_source_destroy);
    if (recording->options->engine == ENGINE_PERF)
        return fail(error, "cannot use perf events on process %d: %s", recording->root_pid,
                    recording->perf_refusal);
    return true;
}

struct scan {
    struct recording *recording;
    unsigned found, refused;
    int refusal;
};

static void attach_thread(void *context, const struct event *found)
{
    struct scan *scan = context;
    struct recording *recording = scan->recording;
    struct event event = *found;
    if (recording->perf) {
        /* One that has been announced meanwhile has its events by inheritance. */
        recording_drain(recording);
        if (tasks_thread(recording->pipeline->tasks, event.tid))
            return;
        int code = perf_source_attach(recording->perf, event.tid);
        if (code == 0) {
            event.origin = ORIGIN_PERF;
            event.start.existed = true;
        } else if (code != ESRCH) {
            scan->refused++;
            scan->refusal = code;
        }
    }
    scan->found++;
    pipeline_accept(recording->pipeline, &event);
}

void attach_tree(struct recording *recording)
{
    struct discovery *discovery = poller_discovery(recording->poller);
    struct scan scan = {recording};
    for (unsigned i = 0, before = UINT_MAX; i < MOST_SCANS && scan.found != before; i++) {
        before = scan.found;
        for (unsigned root = 0; root < recording->attached->len; root++)
            discovery_scan(discovery, g_array_index(recording->attached, int32_t, root),
                           &(struct event_sink){attach_thread, &scan});
    }
    if (scan.refused)
        say("%u threads get no stacks while they run: perf events cannot be opened on them (%s)",
            scan.refused, g_strerror(scan.refusal));
}
