#include "read/replay/tasks.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "read/replay/thread_filter.h"

#define LISTED (DISPLAY_CHART | DISPLAY_TABLE)

static const struct own_schema exec_schema = {"Exec",
                                              "{marker.data.arguments}",
                                              LISTED,
                                              {{"program", "Program"}, {"arguments", "Arguments"}}};

static const struct own_schema exit_schema = {
    "Exit",
    "{marker.data.status}",
    LISTED,
    {{"status", "Status"}, {"code", "Exit code", "integer"}, {"signal", "Signal", "integer"}}};

static const struct own_schema priority_schema = {
    "Priority",
    "nice {marker.data.nice}, {marker.data.policy}, CPUs {marker.data.cpus}",
    LISTED,
    {{"nice", "Nice value", "integer"},
     {"policy", "Policy"},
     {"realtimePriority", "Real-time priority", "integer"},
     {"cpus", "CPUs allowed"}}};

static const char *command_line(struct replay *replay, const struct chunk_string *arguments)
{
    if (!arguments || arguments->size == 0)
        return NULL;
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t at = 0; at < arguments->size; at += strlen(arguments->bytes + at) + 1) {
        g_autofree char *word = text_for_shell(arguments->bytes + at);
        g_string_append_printf(line, "%s%s", at ? " " : "", word);
    }
    return profile_intern(replay->profile, line->str);
}

static void *last_element(GArray *array)
{
    return array ? array->data + (array->len - 1) * g_array_get_element_size(array) : NULL;
}

static void append_element(GArray **array, const void *element, size_t size)
{
    if (!*array)
        *array = g_array_new(false, false, size);
    g_array_append_vals(*array, element, 1);
}

void tasks_survey_process(struct replay *replay, const struct entry_process *entry)
{
    void *key = GUINT_TO_POINTER(entry->serial);
    struct past_process *process = g_hash_table_lookup(replay->processes, key);
    if (!process) {
        process = g_new0(struct past_process, 1);
        process->index = process->first_thread = PROFILE_NONE;
        g_hash_table_insert(replay->processes, key, process);
        g_ptr_array_add(replay->process_list, process);
    }
    process->last = *entry;
    process->name = replay_string(replay, entry->name);
    process->type = replay_string(replay, entry->type);
    process->command = command_line(replay, replay_bytes(replay, entry->arguments));

    struct image image = {entry->exec_time, process->name, process->command};
    struct image *latest = last_element(process->images);
    if (latest && latest->time == image.time)
        latest->command = image.command;
    else if (image.time)
        append_element(&process->images, &image, sizeof image);
}

void tasks_survey_thread(struct replay *replay, const struct entry_thread *entry)
{
    void *key = GUINT_TO_POINTER(entry->serial);
    struct past_thread *thread = g_hash_table_lookup(replay->threads, key);
    if (!thread) {
        struct past_process *process =
            g_hash_table_lookup(replay->processes, GUINT_TO_POINTER(entry->process));
        if (!process)
            return;
        thread = g_new(struct past_thread, 1);
        *thread = (struct past_thread){.process = process, .index = PROFILE_NONE};
        g_hash_table_insert(replay->threads, key, thread);
        g_ptr_array_add(replay->thread_list, thread);
        if (replay->thread_list->len == 1) /* the earliest journal has no clock past this yet */
            replay->end = MAX(replay->end, entry->start);
    }
    const char *name = replay_string(replay, entry->name),
               *cpus = replay_string(replay, entry->cpus);
    thread->last = *entry;
    thread->name = name ? name : profile_intern(replay->profile, "");
    if (!thread->process->name && entry->tid == thread->process->last.pid)
        thread->process->main_thread_name = thread->name;

    struct priority priority = {
        entry->priority_time,
        {entry->nice, entry->policy, entry->realtime_priority, cpus ? cpus : ""}};
    const struct priority *latest = last_element(thread->priorities);
    if (priority.since && (!latest || latest->since != priority.since))
        append_element(&thread->priorities, &priority, sizeof priority);
}

void past_process_destroy(void *process)
{
    g_clear_pointer(&((struct past_process *)process)->images, g_array_unref);
    g_free(process);
}

void course_destroy(struct course *course)
{
    g_clear_pointer(&course->starvation, g_array_unref);
    g_free(course);
}

void past_thread_destroy(void *thread)
{
    g_clear_pointer(&((struct past_thread *)thread)->priorities, g_array_unref);
    g_clear_pointer(&((struct past_thread *)thread)->course, course_destroy);
    g_free(thread);
}

const struct event_priority *past_thread_priority(const struct past_thread *thread, uint64_t time)
{
    if (!thread->priorities)
        return NULL;
    const struct priority *priority = last_element(thread->priorities);
    while (priority > (struct priority *)thread->priorities->data && priority->since > time)
        priority--;
    return &priority->is;
}

const char *policy_name(int policy)
{
    static const char *const names[] = {"SCHED_OTHER",    "SCHED_FIFO", "SCHED_RR",
                                        "SCHED_BATCH",    NULL,         "SCHED_IDLE",
                                        "SCHED_DEADLINE", "SCHED_EXT"};
    return (size_t)policy < G_N_ELEMENTS(names) && names[policy] ? names[policy] : "unknown policy";
}

char *past_thread_title(const struct past_thread *thread)
{
    const struct past_process *process = thread->process;
    const char *process_name = process->name ? process->name : thread->name;
    if (thread->last.tid == process->last.pid)
        return g_strdup_printf("%s (%d)", process_name, thread->last.tid);
    return g_strdup_printf("%s (%d, a thread of %s)", thread->name, thread->last.tid, process_name);
}

static double end_time(const struct replay *replay, uint64_t end)
{
    return end <= replay->end ? replay_time(replay, end) : NAN;
}

static void add_process(struct replay *replay, struct past_process *process)
{
    const struct entry_process *last = &process->last;
    process->index = profile_add_process(replay->profile, last->pid);
    struct profile_process *row = profile_process_at(replay->profile, process->index);
    row->parent_pid = last->parent_pid;
    row->name = process->name;
    row->type = process->type;
    row->command = process->command;
    row->start = replay_time(replay, MAX(last->start, replay->begin));
    row->end = end_time(replay, last->end);
    row->host = replay->profile->meta.host;
    row->rank = replay->profile->meta.rank;

    int status = last->wait_status;
    if (last->header.detail & PROCESS_HAS_STATUS && !isnan(row->end)) {
        row->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : NAN;
        row->exit_signal = WIFSIGNALED(status) ? WTERMSIG(status) : NAN;
    }
}

static void add_priority_markers(struct replay *replay, const struct past_thread *thread)
{
    FOR_EACH(const struct priority, priority, thread->priorities) {
        bool is_outdated = priority + 1 != priority_end && priority[1].since <= replay->begin;
        const struct event_priority *is = &priority->is;
        struct own_marker marker = {
            "Priority", &priority_schema, CATEGORY_OTHER, MAX(priority->since, replay->begin),
            .values = {value_number("nice", is->nice),
                       value_string("policy", policy_name(is->policy)),
                       value_number("realtimePriority",
                                    is->realtime_priority ? is->realtime_priority : NAN),
                       value_string("cpus", is->cpus)}};
        if (!is_outdated && priority->since <= replay->end)
            replay_add_marker(replay, thread->index, &marker);
    }
}

static void add_thread(struct replay *replay, struct past_thread *thread)
{
    struct past_process *process = thread->process;
    if (process->index == PROFILE_NONE)
        add_process(replay, process);
    thread->index = profile_add_thread(replay->profile, process->index, thread->last.tid);
    thread->cursor = MAX(thread->last.start, replay->begin);
    thread->end = CLAMP(thread->last.end, thread->cursor, replay->end);
    g_hash_table_insert(replay->threads_by_id, GINT_TO_POINTER(thread->last.tid), thread);

    struct profile_thread *row = profile_thread_at(replay->profile, thread->index);
    row->name = thread->name;
    row->start = replay_time(replay, thread->cursor);
    row->end = end_time(replay, MAX(thread->last.end, thread->cursor));
    row->is_main = process->first_thread == PROFILE_NONE;
    if (row->is_main)
        process->first_thread = thread->index;
    if (thread->priorities) {
        add_priority_markers(replay, thread);
        if (row->is_main)
            profile_process_at(replay->profile, process->index)->nice =
                past_thread_priority(thread, replay->end)->nice;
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

static void add_process_markers(struct replay *replay, const struct past_process *process)
{
    for (unsigned i = 0; process->images && i < process->images->len; i++) {
        const struct image *image = &g_array_index(process->images, struct image, i);
        struct own_marker marker = {"Exec", &exec_schema, CATEGORY_OTHER, image->time,
                                    .values = {value_string("program", image->name),
                                               value_string("arguments", image->command)}};
        if (image->time >= replay->begin && image->time <= replay->end)
            replay_add_marker(replay, process->first_thread, &marker);
    }
    const struct profile_process *row = profile_process_at(replay->profile, process->index);
    if (isnan(row->end))
        return;
    g_autofree char *status = status_text(row);
    struct own_marker marker = {"Exit", &exit_schema, CATEGORY_OTHER, process->last.end,
                                .values = {value_string("status", status),
                                           value_number("code", row->exit_code),
                                           value_number("signal", row->exit_signal)}};
    replay_add_marker(replay, process->first_thread, &marker);
}

/* By process, in the order of birth, and within each with the main thread first. */
static int compare_threads(const void *left, const void *right)
{
    const struct past_thread *a = *(void *const *)left, *b = *(void *const *)right;
    bool a_is_main = a->last.tid == a->process->last.pid,
         b_is_main = b->last.tid == b->process->last.pid;
    if (a->process != b->process)
        return a->process->last.serial < b->process->last.serial ? -1 : 1;
    if (a_is_main != b_is_main)
        return a_is_main ? -1 : 1;
    return a->last.serial < b->last.serial ? -1 : a->last.serial > b->last.serial;
}

static void add_threads(struct replay *replay, const char *patterns)
{
    g_auto(GStrv) filter = thread_filter_parse(patterns);
    for (unsigned i = 0; i < replay->thread_list->len; i++) {
        struct past_thread *thread = replay->thread_list->pdata[i];
        struct past_process *process = thread->process;
        if (!process->name)
            process->name = process->main_thread_name ? process->main_thread_name : thread->name;
        if (thread->last.end > replay->begin && thread->last.start <= replay->end &&
            thread_filter_keeps(filter, thread->name, process->last.pid))
            add_thread(replay, thread);
    }
}

void tasks_add_to_profile(struct replay *replay, const char *patterns)
{
    g_ptr_array_sort(replay->thread_list, compare_threads);
    add_threads(replay, patterns);
    if (patterns && replay->profile->threads->len == 0) {
        say("no thread matches '%s', so all are kept", patterns);
        add_threads(replay, NULL);
    }
    for (unsigned i = 0; i < replay->process_list->len; i++) {
        const struct past_process *process = replay->process_list->pdata[i];
        if (process->index != PROFILE_NONE)
            add_process_markers(replay, process);
    }
}
