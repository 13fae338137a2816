/* The strings and the tables in which equal entries are stored once. */
#include "read/profile/profile.h"

#include <math.h>

#include "common/base/row_index.h"

/* 16 MiB, for three million stacks. Beyond that, a repeat costs less than finding it would. */
#define MOST_STACK_SLOTS (1 << 22)

struct profile_indexes {
    Keeper *keeper; /* of these, and of the profile's own tables */
    GStringChunk *text;
    GHashTable *strings;
    struct row_index categories, libraries, functions, frames, stacks, schemas;
    GHashTable *pid_uses; /* pid to the number of processes that have had it */
    GHashTable *sources;  /* file name to text */
    const char *state_frames[STATE_COUNT];
    GArray *frame_states; /* for each frame; small enough to stay in the CPU's cache */
};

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

static GArray *create_table(Keeper *keeper, struct row_index *index, GArray *rows, size_t key_size)
{
    *index = (struct row_index){rows, key_size};
    keep(keeper, index, (GDestroyNotify)row_index_clear);
    return rows;
}

/* Equal strings are equal pointers, so rows are compared by their bytes. */
#define TABLE(name, type, last_of_key)                                     \
    .name = create_table(keeper, &indexes->name, kept_array(keeper, type), \
                         KEY_UP_TO(type, last_of_key))

struct profile *profile_create(void)
{
    Keeper *keeper = keeper_create();
    struct profile_indexes *indexes = g_new(struct profile_indexes, 1);
    *indexes = (struct profile_indexes){
        .keeper = keeper,
        .text = keep(keeper, g_string_chunk_new(16384), (GDestroyNotify)g_string_chunk_free),
        .strings = kept_table(keeper, g_str_hash, g_str_equal, NULL, NULL),
        .pid_uses = kept_map(keeper, NULL),
        .sources = kept_map(keeper, NULL),
        .frame_states = kept_array(keeper, uint8_t),
    };
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){
        .meta = {.start_time = NAN,
                 .start = NAN,
                 .end = NAN,
                 .interval = NAN,
                 .sample_period = NAN,
                 .has_states = true,
                 .rank = NAN,
                 .segment = NAN,
                 .physical_cpus = NAN,
                 .logical_cpus = NAN,
                 .usable_cpus = NAN,
                 .dropped_records = NAN,
                 .dropped_markers = NAN},
        .values = kept_column(keeper, struct profile_value),
        .causes = kept_column(keeper, struct profile_cause),
        .processes = kept_column(keeper, struct profile_process),
        .threads = kept_column(keeper, struct profile_thread),
        .counters = kept_array(keeper, struct profile_counter),
        .findings = kept_array(keeper, struct profile_finding),
        .clues = kept_array(keeper, struct profile_clue),
        .facts = kept_array(keeper, struct profile_fact),
        .pauses = kept_array(keeper, struct profile_range),
        TABLE(categories, struct profile_category, name),
        TABLE(libraries, struct profile_library, architecture),
        TABLE(functions, struct profile_function, line),
        TABLE(frames, struct profile_frame, is_estimated),
        TABLE(stacks, struct profile_stack, frame),
        TABLE(schemas, struct profile_schema, name),
        .indexes = indexes,
    };
    indexes->stacks.most_slots = MOST_STACK_SLOTS;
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
        column_destroy(thread->samples);
        column_destroy(thread->markers);
        column_destroy(thread->wakes);
        g_clear_pointer(&thread->legs, g_array_unref);
        g_clear_pointer(&thread->files, g_array_unref);
        column_destroy(thread->outline);
        g_free(thread->pooled_times);
    }
    FOR_EACH(struct profile_process, process, profile->processes)
        column_destroy(process->allocations);
    FOR_EACH(struct profile_counter, counter, profile->counters)
        column_destroy(counter->points);
    g_array_unref(profile->indexes->keeper);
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
                                      .peak_memory = NAN,
                                      .unexplained_memory = NAN,
                                      .allocation_interval = NAN,
                                      .exit_code = NAN,
                                      .exit_signal = NAN,
                                      .rank = NAN};
    return column_append(profile->processes, &process);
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

enum thread_state profile_stack_state(const struct profile *profile, uint32_t stack)
{
    return g_array_index(profile->indexes->frame_states, uint8_t,
                         profile_stack_at(profile, stack)->frame);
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

uint32_t profile_add_category(struct profile *profile, const char *name, const char *color)
{
    struct profile_category category = {profile_intern(profile, name),
                                        profile_intern(profile, color ? color : "grey")};
    return row_index_add(&profile->indexes->categories, &category);
}

uint32_t profile_add_library(struct profile *profile, const struct profile_library *library)
{
    struct profile_library interned = {
        .name = profile_intern(profile, library->name ? library->name : ""),
        .path = profile_intern(profile, library->path),
        .build_id = profile_intern(profile, library->build_id),
        .architecture = profile_intern(profile, library->architecture),
    };
    return row_index_add(&profile->indexes->libraries, &interned);
}

uint32_t profile_add_function(struct profile *profile, const struct profile_function *function)
{
    struct profile_function interned = *function;
    interned.name = profile_intern(profile, function->name ? function->name : "");
    interned.file = profile_intern(profile, function->file);
    return row_index_add(&profile->indexes->functions, &interned);
}

static uint8_t state_of_function(const struct profile *profile, uint32_t function)
{
    for (int state = STATE_BLOCKED; state < STATE_COUNT; state++) {
        if (profile_function_at(profile, function)->name == profile->indexes->state_frames[state])
            return state;
    }
    return STATE_RUNNING;
}

uint32_t profile_add_frame(struct profile *profile, const struct profile_frame *frame)
{
    struct profile_frame interned = *frame;
    interned.symbol_name = profile_intern(profile, frame->symbol_name);
    uint32_t index = row_index_add(&profile->indexes->frames, &interned);
    GArray *known = profile->indexes->frame_states;
    if (index == known->len)
        g_array_append_vals(known, &(uint8_t){state_of_function(profile, frame->function)}, 1);
    return index;
}

uint32_t profile_add_named_frame(struct profile *profile, const char *name, uint32_t category)
{
    struct profile_function function = {.name = name, .library = PROFILE_NONE};
    struct profile_frame frame = {.function = profile_add_function(profile, &function),
                                  .category = category,
                                  .address = PROFILE_NO_ADDRESS};
    return profile_add_frame(profile, &frame);
}

uint32_t profile_add_stack(struct profile *profile, uint32_t parent, uint32_t frame)
{
    return row_index_add(&profile->indexes->stacks, &(struct profile_stack){parent, frame});
}

uint32_t profile_add_estimate(struct profile *profile, uint32_t stack)
{
    struct profile_frame leaf = *profile_leaf_frame(profile, stack);
    leaf.is_estimated = true;
    return profile_add_stack(profile, profile_stack_at(profile, stack)->parent,
                             profile_add_frame(profile, &leaf));
}

uint32_t profile_append_stack(struct profile *profile, uint32_t parent, uint32_t frame)
{
    struct profile_stack stack = {parent, frame};
    return g_array_append_val(profile->stacks, stack)->len - 1;
}

uint32_t profile_add_schema(struct profile *profile, const char *name, const char *label,
                            unsigned display, const struct profile_field *fields, size_t count)
{
    struct profile_schema named = {profile_intern(profile, name)};
    uint32_t index = row_index_add(&profile->indexes->schemas, &named);
    struct profile_schema *schema = profile_schema_at(profile, index);
    if (schema->fields)
        return index;

    schema->label = profile_intern(profile, label);
    schema->display = display;
    schema->fields = kept_array(profile->indexes->keeper, struct profile_field);
    for (size_t i = 0; i < count; i++) {
        struct profile_field field = {
            .key = profile_intern(profile, fields[i].key),
            .label = profile_intern(profile, fields[i].label ? fields[i].label : fields[i].key),
            .format = profile_intern(profile, fields[i].format ? fields[i].format : "string"),
            .graph = profile_intern(profile, fields[i].graph),
            .graph_color = profile_intern(profile, fields[i].graph_color),
            .is_hidden = fields[i].is_hidden,
        };
        g_array_append_val(schema->fields, field);
    }
    return index;
}

uint32_t profile_add_fixed_schema(struct profile *profile, const struct fixed_schema *schema)
{
    size_t count = 0;
    while (count < G_N_ELEMENTS(schema->fields) && schema->fields[count].key)
        count++;
    return profile_add_schema(profile, schema->name, schema->label, schema->display, schema->fields,
                              count);
}
