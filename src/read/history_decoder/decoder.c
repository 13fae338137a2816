#include "read/history_decoder/decoder.h"

#include "common/base/error.h"
#include "read/history_decoder/description.h"
#include "read/history_decoder/stacks.h"
#include "read/history_decoder/tasks.h"
#include "read/history_decoder/tiling.h"
#include "read/history_decoder/waits.h"

struct instance {
    const struct consumer *of;
    void *self;
};

#define TELL_CONSUMERS(past, method, ...)                          \
    FOR_EACH(const struct instance, instance, (past)->consumers) { \
        if (instance->of->method)                                  \
            instance->of->method(instance->self, ##__VA_ARGS__);   \
    }

/* Later than any clock, and far enough from overflow. */
#define LATEST_TIME (UINT64_C(1) << 62)

static const size_t entry_sizes[] = {
    [ENTRY_CLOCK] = sizeof(struct entry_clock),
    [ENTRY_STRING] = sizeof(struct entry_string),
    [ENTRY_MODULE] = sizeof(struct entry_module),
    [ENTRY_FRAME] = sizeof(struct entry_frame),
    [ENTRY_LABEL] = sizeof(struct entry_label),
    [ENTRY_SCRIPT] = sizeof(struct entry_script),
    [ENTRY_NODE] = sizeof(struct entry_node),
    [ENTRY_WAIT] = sizeof(struct entry_wait),
    [ENTRY_WORDED_WAIT] = sizeof(struct entry_worded_wait),
    [ENTRY_EDGE] = sizeof(struct entry_edge),
    [ENTRY_DEADLINE] = sizeof(struct entry_deadline),
    [ENTRY_BIRTH] = sizeof(struct entry_birth),
    [ENTRY_PROCESS] = sizeof(struct entry_process),
    [ENTRY_THREAD] = sizeof(struct entry_thread),
    [ENTRY_STRETCH] = sizeof(struct entry_stretch),
    [ENTRY_ONGOING] = sizeof(struct entry_stretch),
    [ENTRY_SCHEMA] = sizeof(struct entry_schema),
    [ENTRY_MARKER] = sizeof(struct entry_marker),
    [ENTRY_COUNTER] = sizeof(struct entry_counter),
    [ENTRY_CPU_LOAD] = sizeof(struct entry_cpu_load),
    [ENTRY_OUTSIDER] = sizeof(struct entry_outsider),
    [ENTRY_TROUBLE] = sizeof(struct entry_trouble),
    [ENTRY_PAUSE] = sizeof(struct entry_pause),
    [ENTRY_BLOCK] = sizeof(struct entry_block),
    [ENTRY_FILE_CALL] = sizeof(struct entry_file_call),
    [ENTRY_FILE_TOTAL] = sizeof(struct entry_file_total),
    [ENTRY_HEAP] = sizeof(struct entry_heap),
};

static void tell_stretch(struct past *past, const struct past_thread *thread,
                         const struct past_stretch *piece)
{
    TELL_CONSUMERS(past, stretch, thread, piece)
}

static void read_entry(struct past *past, const struct entry_header *entry)
{
    stacks_read(past->stacks, entry);
    waits_read(past, entry);
    tiling_read(past, entry, tell_stretch);
    TELL_CONSUMERS(past, read, entry)
}

static bool read_string(struct past *past, const struct entry_string *entry, size_t size)
{
    struct chunk_string string = {(const char *)(entry + 1), entry->size};
    g_array_append_val(past->strings, string);
    return string.size < size - sizeof *entry && string.bytes[string.size] == '\0';
}

/* Returns false at an entry that is malformed. */
static bool for_each_entry(struct past *past, GBytes *bytes,
                           void (*visit)(struct past *, const struct entry_header *))
{
    size_t left, size;
    for (const char *at = g_bytes_get_data(bytes, &left); left; at += size, left -= size) {
        const struct entry_header *entry = (const void *)at;
        size = left < sizeof *entry ? 0 : entry->words * ENTRY_ALIGNMENT;
        if (size == 0 || size > left ||
            (entry->type < G_N_ELEMENTS(entry_sizes) && size < entry_sizes[entry->type]))
            return false;
        if (entry->type == ENTRY_CHUNK)
            g_array_set_size(past->strings, 0);
        if (entry->type == ENTRY_STRING && !read_string(past, (const void *)entry, size))
            return false;
        visit(past, entry);
    }
    g_array_set_size(past->strings, 0);
    scratch_rest();
    return true;
}

static void survey(struct past *past, const struct entry_header *entry)
{
    if (entry->type == ENTRY_CLOCK)
        past->end = MAX(past->end, ((const struct entry_clock *)entry)->time);
    else if (entry->type == ENTRY_PROCESS)
        tasks_survey_process(past, (const void *)entry);
    else if (entry->type == ENTRY_THREAD)
        tasks_survey_thread(past, (const void *)entry);
    else if (entry->type == ENTRY_BIRTH)
        tasks_survey_birth(past, (const void *)entry);
    else if (entry->type == ENTRY_PAUSE)
        tiling_survey_pause(past, (const void *)entry);
    stacks_survey(past->stacks, entry);
    TELL_CONSUMERS(past, survey, entry)
}

bool past_survey(struct past *past, GError **error)
{
    GPtrArray *stream = past->input->stream;
    for (unsigned i = 0; i < stream->len; i++) {
        if (!for_each_entry(past, stream->pdata[i], survey))
            return fail(error, "the history holds a corrupt entry");
    }
    if (past->end > LATEST_TIME || past->begin > LATEST_TIME)
        return fail(error, "the history's clock is corrupt");
    past->end = MAX(past->end, past->begin);
    past->profile->meta.start = past_time(past, past->begin);
    past->profile->meta.end = past_time(past, past->end);
    return true;
}

bool past_read(struct past *past, GError **error)
{
    g_autofree char *patterns =
        g_key_file_get_string(past->input->description, DESCRIPTION_GROUP, KEY_THREADS, NULL);
    stacks_symbolize(past->stacks); /* before the profile has grown, as debug files are large */
    tasks_add_to_profile(past, patterns);
    if (past->profile->threads->len == 0)
        return fail(error, "nothing was recorded");
    TELL_CONSUMERS(past, begin)

    GPtrArray *stream = past->input->stream;
    for (unsigned i = 0; i < stream->len; i++) {
        g_autoptr(GBytes) bytes = g_steal_pointer(&stream->pdata[i]);
        for_each_entry(past, bytes, read_entry);
    }
    tiling_finish(past, tell_stretch);
    TELL_CONSUMERS(past, finish)
    return true;
}

void past_init(struct past *past, const struct replay_input *input, struct profile *profile,
               const struct consumer *const *consumers)
{
    uint64_t origin =
        g_key_file_get_uint64(input->description, DESCRIPTION_GROUP, KEY_ORIGIN, NULL);
    Keeper *keeper = keeper_create();
    *past = (struct past){
        .input = input,
        .profile = profile,
        .origin = origin,
        .begin = MAX(origin, input->whole_from),
        .keeper = keeper,
        .strings = kept_array(keeper, struct chunk_string),
        .waits = kept_array(keeper, struct past_wait),
        .processes = kept_map(keeper, NULL),
        .threads = kept_map(keeper, NULL),
        .process_list = kept_list(keeper, past_process_destroy),
        .thread_list = kept_list(keeper, NULL),
        .pauses = kept_array(keeper, struct interval),
        .consumers = kept_array(keeper, struct instance),
    };
    past->stacks = past_stacks_create(past);
    for (const struct consumer *const *of = consumers; *of; of++) {
        struct instance instance = {*of, (*of)->create ? (*of)->create(past) : past};
        g_array_append_val(past->consumers, instance);
    }
}

void past_deinit(struct past *past)
{
    for (unsigned i = 0; i < past->thread_list->len; i++)
        past_thread_destroy(past_thread_at(past, i));
    g_array_unref(past->keeper);
}
