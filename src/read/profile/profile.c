#include "read/profile/profile.h"

#include <math.h>

#include "read/profile/indexes.h"

static const struct profile_category builtin_categories[] = {
    [CATEGORY_OTHER] = {"Other", "grey"},
    [CATEGORY_IDLE] = {"Idle", "transparent"},
    [CATEGORY_PROGRAM] = {"Program", "yellow"},
    [CATEGORY_LIBRARY] = {"Library", "blue"},
    [CATEGORY_KERNEL] = {"Kernel", "orange"},
    [CATEGORY_JIT] = {"JIT", "green"},
    [CATEGORY_LABEL] = {"Label", "lightblue"},
    [CATEGORY_STARVED] = {"Starved", "red"},
    [CATEGORY_THROTTLED] = {"Throttled", "magenta"},
    [CATEGORY_STOPPED] = {"Stopped", "brown"},
    [CATEGORY_PROFILER] = {"Profiler", "lightred"},
};

static const struct {
    const char *name, *frame;
} states[STATE_COUNT] = {
    [STATE_RUNNING] = {"running", NULL},
    [STATE_BLOCKED] = {"blocked", FRAME_BLOCKED},
    [STATE_STARVED] = {"starved", FRAME_STARVED},
    [STATE_THROTTLED] = {"throttled", FRAME_THROTTLED},
    [STATE_STOPPED] = {"stopped", FRAME_STOPPED},
    [STATE_UNKNOWN] = {"unknown", FRAME_UNKNOWN},
};

struct profile *profile_create(void)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){
        .meta = {.start_time = NAN,
                 .start = NAN,
                 .end = NAN,
                 .interval = NAN,
                 .has_states = true,
                 .rank = NAN,
                 .physical_cpus = NAN,
                 .logical_cpus = NAN,
                 .dropped_records = NAN,
                 .dropped_markers = NAN},
        .values = array_of(struct profile_value),
        .causes = array_of(struct profile_cause),
        .processes = array_of(struct profile_process),
        .threads = array_of(struct profile_thread),
        .counters = array_of(struct profile_counter),
        .findings = array_of(struct profile_finding),
        .facts = array_of(struct profile_fact),
        .pauses = array_of(struct profile_range),
        .indexes = g_new0(struct profile_indexes, 1),
    };
    struct profile_indexes *indexes = profile->indexes;
    indexes->text = g_string_chunk_new(16384);
    indexes->strings = g_hash_table_new(g_str_hash, g_str_equal);
    indexes->pid_uses = g_hash_table_new(NULL, NULL);
    indexes->sources = g_hash_table_new(NULL, NULL);
    profile_tables_init(profile);

    for (size_t i = 0; i < G_N_ELEMENTS(builtin_categories); i++)
        profile_add_category(profile, builtin_categories[i].name, builtin_categories[i].color);
    for (int state = 0; state < STATE_COUNT; state++)
        indexes->state_frames[state] = profile_intern(profile, states[state].frame);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    FOR_EACH(struct profile_thread, thread, profile->threads) {
        g_array_unref(thread->samples);
        g_array_unref(thread->markers);
        g_clear_pointer(&thread->wakes, g_array_unref);
        g_clear_pointer(&thread->legs, g_array_unref);
        g_free(thread->pooled_times);
    }
    FOR_EACH(struct profile_counter, counter, profile->counters)
        g_array_unref(counter->points);
    GArray *lists[] = {profile->values,   profile->causes,   profile->processes, profile->threads,
                       profile->counters, profile->findings, profile->facts,     profile->pauses};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_array_unref(lists[i]);
    profile_tables_clear(profile);

    g_hash_table_unref(profile->indexes->sources);
    g_hash_table_unref(profile->indexes->pid_uses);
    g_hash_table_unref(profile->indexes->strings);
    g_string_chunk_free(profile->indexes->text);
    g_free(profile->indexes);
    g_free(profile);
}

const char *profile_intern(struct profile *profile, const char *bytes)
{
    if (!bytes)
        return NULL;
    GHashTable *strings = profile->indexes->strings;
    char *interned = g_hash_table_lookup(strings, bytes);
    if (interned)
        return interned;

    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    interned = g_hash_table_lookup(strings, valid);
    if (!interned) {
        interned = g_string_chunk_insert(profile->indexes->text, valid);
        g_hash_table_add(strings, interned);
    }
    return interned;
}

uint32_t profile_add_process(struct profile *profile, int32_t pid)
{
    GHashTable *pid_uses = profile->indexes->pid_uses;
    unsigned uses = GPOINTER_TO_UINT(g_hash_table_lookup(pid_uses, GINT_TO_POINTER(pid)));
    g_hash_table_insert(pid_uses, GINT_TO_POINTER(pid), GUINT_TO_POINTER(uses + 1));
    g_autofree char *id = uses ? g_strdup_printf("%d.%u", pid, uses) : g_strdup_printf("%d", pid);

    struct profile_process process = {.pid = pid,
                                      .id = profile_intern(profile, id),
                                      .start = NAN,
                                      .end = NAN,
                                      .nice = NAN,
                                      .exit_code = NAN,
                                      .exit_signal = NAN,
                                      .rank = NAN};
    return g_array_append_val(profile->processes, process)->len - 1;
}

uint32_t profile_add_thread(struct profile *profile, uint32_t process, int32_t tid)
{
    struct profile_thread thread = {.process = process,
                                    .tid = tid,
                                    .start = NAN,
                                    .end = NAN,
                                    .samples = array_of(struct profile_sample),
                                    .markers = array_of(struct profile_marker)};
    return g_array_append_val(profile->threads, thread)->len - 1;
}

uint32_t profile_add_counter(struct profile *profile, uint32_t process, const char *name)
{
    struct profile_counter counter = {.process = process,
                                      .name = profile_intern(profile, name),
                                      .unit = profile_intern(profile, ""),
                                      .points = array_of(struct profile_point)};
    return g_array_append_val(profile->counters, counter)->len - 1;
}

void profile_add_marker(struct profile *profile, uint32_t thread, struct profile_marker marker,
                        const struct profile_cause *cause, const struct profile_value *values,
                        size_t value_count)
{
    marker.name = profile_intern(profile, marker.name ? marker.name : "");
    marker.cause = cause ? g_array_append_vals(profile->causes, cause, 1)->len - 1 : PROFILE_NONE;
    marker.first_value = profile->values->len;
    marker.value_count = MIN(value_count, UINT8_MAX);
    for (size_t i = 0; i < marker.value_count; i++) {
        struct profile_value value = values[i];
        value.key = profile_intern(profile, value.key);
        if (value.type == VALUE_STRING)
            value.string = profile_intern(profile, value.string ? value.string : "");
        g_array_append_val(profile->values, value);
    }
    g_array_append_val(profile_thread_at(profile, thread)->markers, marker);
}

void profile_add_finding(struct profile *profile, const struct profile_finding *finding)
{
    struct profile_finding interned = *finding;
    interned.kind = profile_intern(profile, finding->kind);
    interned.text = profile_intern(profile, finding->text);
    g_array_append_val(profile->findings, interned);
}

void profile_add_fact(struct profile *profile, const char *section, const char *label,
                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *value = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct profile_fact fact = {profile_intern(profile, section), profile_intern(profile, label),
                                profile_intern(profile, value)};
    g_array_append_val(profile->facts, fact);
}

void profile_set_source(struct profile *profile, const char *file, const char *text)
{
    g_hash_table_insert(profile->indexes->sources, (char *)profile_intern(profile, file),
                        (char *)profile_intern(profile, text));
}

const char *profile_source(const struct profile *profile, const char *file)
{
    return g_hash_table_lookup(profile->indexes->sources, file);
}

void profile_settle_main_threads(struct profile *profile)
{
    g_autofree struct profile_thread **mains =
        g_new0(struct profile_thread *, profile->processes->len + 1);
    FOR_EACH(struct profile_thread, thread, profile->threads) {
        struct profile_thread **chosen = &mains[thread->process];
        if (!*chosen || (thread->is_main && !(*chosen)->is_main))
            *chosen = thread;
    }
    FOR_EACH(struct profile_thread, thread, profile->threads)
        thread->is_main = thread == mains[thread->process];
}

bool is_payload_time(const char *key)
{
    return g_str_equal(key, "startTime") || g_str_equal(key, "endTime");
}

enum thread_state profile_stack_state(const struct profile *profile, uint32_t stack)
{
    return profile->indexes->frame_states->data[profile_stack_at(profile, stack)->frame];
}

enum thread_state profile_apparent_state(const struct profile *profile, uint32_t stack)
{
    if (!profile->meta.has_states && profile_leaf_frame(profile, stack)->category == CATEGORY_IDLE)
        return STATE_BLOCKED;
    return profile_stack_state(profile, stack);
}

const char *thread_state_name(enum thread_state state)
{
    return states[state].name;
}

const char *profile_state_name(const struct profile *profile, enum thread_state state)
{
    if (profile->meta.has_states)
        return thread_state_name(state);
    return state == STATE_RUNNING ? "sampled" : "idle";
}

GSList **profile_threads_by_process(const struct profile *profile)
{
    GSList **lists = g_new0(GSList *, profile->processes->len + 1);
    for (size_t i = profile->threads->len; i-- > 0;) {
        struct profile_thread *thread = profile_thread_at(profile, i);
        lists[thread->process] = g_slist_prepend(lists[thread->process], thread);
    }
    return lists;
}

void profile_free_thread_lists(const struct profile *profile, GSList **lists)
{
    for (size_t i = 0; i < profile->processes->len; i++)
        g_slist_free(lists[i]);
    g_free(lists);
}

const char *profile_library_name(const struct profile *profile, uint32_t function)
{
    uint32_t library = profile_function_at(profile, function)->library;
    return library == PROFILE_NONE ? NULL : profile_library_at(profile, library)->name;
}

double profile_lifetime(const struct profile *profile, double start, double end)
{
    /* Given one NAN, fmin() and fmax() return their other argument. */
    return fmax(fmin(end, profile->meta.end) - fmax(start, profile->meta.start), 0);
}

struct profile_range profile_marker_range(const struct profile *profile,
                                          const struct profile_marker *marker)
{
    struct profile_range range = {marker->start, marker->end};
    if (marker->phase == PHASE_INSTANT)
        range.end = range.start;
    else if (marker->phase == PHASE_OPEN)
        range.end = fmax(profile->meta.end, range.start);
    else if (marker->phase == PHASE_CLOSE)
        range.start = fmin(profile->meta.start, range.end);
    return range;
}
