/* The Exec, Exit and Priority markers. */
#include <math.h>

#include "read/history_decoder/own_marker.h"
#include "read/history_decoder/tasks.h"
#include "read/profile_builder/consumers.h"

#define LISTED (DISPLAY_CHART | DISPLAY_TABLE)

static const struct fixed_schema exec_schema = {
    "Exec",
    "{marker.data.arguments}",
    LISTED,
    {{"program", "Program"}, {"arguments", "Arguments"}}};

static const struct fixed_schema exit_schema = {
    "Exit",
    "{marker.data.status}",
    LISTED,
    {{"status", "Status"}, {"code", "Exit code", "integer"}, {"signal", "Signal", "integer"}}};

static const struct fixed_schema priority_schema = {
    "Priority",
    "nice {marker.data.nice}, {marker.data.policy}, CPUs {marker.data.cpus}",
    LISTED,
    {{"nice", "Nice value", "integer"},
     {"policy", "Policy"},
     {"realtimePriority", "Real-time priority", "integer"},
     {"cpus", "CPUs allowed"}}};

static void add_priority_markers(struct past *past, const struct past_thread *thread)
{
    FOR_EACH(const struct priority, priority, thread->priorities) {
        bool is_outdated = priority + 1 != priority_end && priority[1].since <= past->begin;
        const struct event_priority *is = &priority->is;
        struct own_marker marker = {
            "Priority", &priority_schema, CATEGORY_OTHER, MAX(priority->since, past->begin),
            .values = {value_number("nice", is->nice),
                       value_string("policy", policy_name(is->policy)),
                       value_number("realtimePriority",
                                    is->realtime_priority ? is->realtime_priority : NAN),
                       value_string("cpus", is->cpus)}};
        if (!is_outdated && priority->since <= past->end)
            past_add_marker(past, thread->index, &marker);
    }
}

static char *status_text(const struct profile_process *row)
{
    if (!isnan(row->exit_code))
        return g_strdup_printf("exit code %.0f", row->exit_code);
    if (!isnan(row->exit_signal))
        return g_strdup_printf("signal %.0f (%s)", row->exit_signal, g_strsignal(row->exit_signal));
    return g_strdup("status unknown");
}

static void add_process_markers(struct past *past, const struct past_process *process)
{
    FOR_EACH(const struct image, image, process->images) {
        struct own_marker marker = {"Exec", &exec_schema, CATEGORY_OTHER, image->time,
                                    .values = {value_string("program", image->name),
                                               value_string("arguments", image->command)}};
        if (image->time >= past->begin && image->time <= past->end)
            past_add_marker(past, process->first_thread, &marker);
    }
    const struct profile_process *row = profile_process_at(past->profile, process->index);
    if (isnan(row->end))
        return;
    g_autofree char *status = status_text(row);
    struct own_marker marker = {"Exit", &exit_schema, CATEGORY_OTHER, process->last.end,
                                .values = {value_string("status", status),
                                           value_number("code", row->exit_code),
                                           value_number("signal", row->exit_signal)}};
    past_add_marker(past, process->first_thread, &marker);
}

static void begin(void *self)
{
    struct past *past = self;
    FOR_EACH_THREAD(past) {
        if (thread->index != PROFILE_NONE && thread->priorities)
            add_priority_markers(past, thread);
        if (thread->index != PROFILE_NONE && thread->index == thread->process->first_thread)
            add_process_markers(past, thread->process);
    }
}

const struct consumer task_markers_consumer = {.begin = begin};
