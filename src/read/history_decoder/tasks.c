#include "read/history_decoder/tasks.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "read/history_decoder/description.h"
#include "read/history_decoder/thread_filter.h"

static const char *command_line(struct past *past, const struct chunk_string *arguments)
{
    if (!arguments || arguments->size == 0)
        return NULL;
    if (arguments->as_command)
        return arguments->as_command;
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t at = 0; at < arguments->size; at += strlen(arguments->bytes + at) + 1) {
        const char *bytes = arguments->bytes + at;
        g_autoptr(GString) masked =
            secrets_mask(past->input->secrets, TEXT_MASKED, bytes, strlen(bytes));
        g_string_append_len(line, " ", at > 0);
        text_append_for_shell(line, masked ? masked->str : bytes);
    }
    return ((struct chunk_string *)arguments)->as_command =
               profile_intern(past->profile, line->str);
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

void tasks_survey_process(struct past *past, const struct entry_process *entry)
{
    void *key = GUINT_TO_POINTER(entry->serial);
    struct past_process *process = g_hash_table_lookup(past->processes, key);
    if (!process) {
        process = scratch_resize(NULL, 0, sizeof *process);
        *process = (struct past_process){.index = PROFILE_NONE, .first_thread = PROFILE_NONE};
        g_hash_table_insert(past->processes, key, process);
        g_ptr_array_add(past->process_list, process);
    }
    process->last = *entry;
    process->name = past_string(past, entry->name);
    process->type = past_string(past, entry->type);
    process->command = command_line(past, past_bytes(past, entry->arguments));

    struct image image = {entry->exec_time, process->name, process->command};
    struct image *latest = last_element(process->images);
    if (latest && latest->time == image.time)
        latest->command = image.command;
    else if (image.time)
        append_element(&process->images, &image, sizeof image);
}

void tasks_survey_thread(struct past *past, const struct entry_thread *entry)
{
    void *key = GUINT_TO_POINTER(entry->serial);
    struct past_thread *thread = g_hash_table_lookup(past->threads, key);
    if (!thread) {
        struct past_process *process = past_any_process(past, entry->process);
        if (!process)
            return;
        thread = scratch_resize(NULL, 0, sizeof *thread);
        *thread = (struct past_thread){.process = process, .index = PROFILE_NONE};
        g_hash_table_insert(past->threads, key, thread);
        g_ptr_array_add(past->thread_list, thread);
        if (past->thread_list->len == 1) /* the earliest journal has no clock past this yet */
            past->end = MAX(past->end, entry->start);
    }
    const char *name = past_string(past, entry->name), *cpus = past_string(past, entry->cpus);
    thread->last = *entry;
    thread->name = name ? name : profile_intern(past->profile, "");
    if (!thread->process->name && entry->tid == thread->process->last.pid)
        thread->process->main_thread_name = thread->name;

    struct priority priority = {
        entry->priority_time,
        {entry->nice, entry->policy, entry->realtime_priority, cpus ? cpus : ""}};
    const struct priority *latest = last_element(thread->priorities);
    if (priority.since && (!latest || latest->since != priority.since))
        append_element(&thread->priorities, &priority, sizeof priority);
}

void tasks_survey_birth(struct past *past, const struct entry_birth *entry)
{
    struct past_thread *thread = past_any_thread(past, entry->thread);
    if (thread)
        thread->creator = past_any_thread(past, entry->creator);
}

void past_process_destroy(void *process)
{
    g_clear_pointer(&((struct past_process *)process)->images, g_array_unref);
    scratch_resize(process, sizeof(struct past_process), 0);
}

void past_thread_destroy(struct past_thread *thread)
{
    g_clear_pointer(&thread->priorities, g_array_unref);
    g_free(thread->ongoing);
    scratch_resize(thread, sizeof *thread, 0);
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

static double end_time(const struct past *past, uint64_t end)
{
    return end <= past->end ? past_time(past, end) : NAN;
}

static void add_process(struct past *past, struct past_process *process)
{
    const struct entry_process *last = &process->last;
    process->index = profile_add_process(past->profile, last->pid);
    struct profile_process *row = profile_process_at(past->profile, process->index);
    row->parent_pid = last->parent_pid;
    row->name = process->name;
    row->type = process->type;
    row->command = process->command;
    row->start = past_time(past, MAX(last->start, past->begin));
    row->end = end_time(past, last->end);
    row->host = past->profile->meta.host;
    row->rank = past->profile->meta.rank;

    int status = last->wait_status;
    if (last->header.detail & PROCESS_HAS_STATUS && !isnan(row->end)) {
        row->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : NAN;
        row->exit_signal = WIFSIGNALED(status) ? WTERMSIG(status) : NAN;
    }
}

static void add_thread(struct past *past, struct past_thread *thread)
{
    struct past_process *process = thread->process;
    if (process->index == PROFILE_NONE)
        add_process(past, process);
    thread->index = profile_add_thread(past->profile, process->index, thread->last.tid);
    thread->cursor = MAX(thread->last.start, past->begin);
    thread->end = CLAMP(thread->last.end, thread->cursor, past->end);

    struct profile_thread *row = profile_thread_at(past->profile, thread->index);
    row->name = thread->name;
    row->start = past_time(past, thread->cursor);
    row->end = end_time(past, MAX(thread->last.end, thread->cursor));
    row->is_main = process->first_thread == PROFILE_NONE;
    if (row->is_main)
        process->first_thread = thread->index;
    if (thread->priorities && row->is_main)
        profile_process_at(past->profile, process->index)->nice =
            past_thread_priority(thread, past->end)->nice;
}

/* By process, in the order of birth, and within each with the main thread first. */
struct thread_place {
    uint32_t process, serial; /* the serial is 0 for a main thread */
    struct past_thread *thread;
};

DEFINE_ORDER(compare_places, struct thread_place,
             COMPARE(a->process, b->process) ?: COMPARE(a->serial, b->serial))

/* By keys of their own, since the threads themselves may be on a disk. */
static void sort_threads(struct past *past)
{
    g_autoptr(GArray) places = array_of(struct thread_place);
    for (struct past_thread *thread; (thread = past_thread_at(past, places->len));) {
        const struct entry_process *process = &thread->process->last;
        struct thread_place place = {
            process->serial, thread->last.tid == process->pid ? 0 : thread->last.serial, thread};
        g_array_append_val(places, place);
    }
    g_array_sort(places, compare_places);
    for (unsigned i = 0; i < places->len; i++)
        past->thread_list->pdata[i] = g_array_index(places, struct thread_place, i).thread;
}

static void add_threads(struct past *past, const char *patterns)
{
    g_auto(GStrv) filter = thread_filter_parse(patterns);
    for (unsigned i = 0; i < past->thread_list->len; i++) {
        struct past_thread *thread = past_thread_at(past, i);
        struct past_process *process = thread->process;
        thread->number = i;
        if (!process->name)
            process->name = process->main_thread_name ? process->main_thread_name : thread->name;
        if (thread->last.end > past->begin && thread->last.start <= past->end &&
            thread_filter_keeps(filter, thread->name, process->last.pid))
            add_thread(past, thread);
    }
}

void tasks_add_to_profile(struct past *past, const char *patterns)
{
    sort_threads(past);
    add_threads(past, patterns);
    if (!patterns || past->profile->threads->len)
        return;
    /* A mistyped pattern should not cost a whole run. A segment may just have none of them. */
    bool is_segment =
        g_key_file_has_key(past->input->description, DESCRIPTION_GROUP, KEY_SEGMENT, NULL);
    say("no thread matches '%s', so %s", patterns,
        is_segment ? "this segment is not saved" : "all are kept");
    if (!is_segment)
        add_threads(past, NULL);
}
