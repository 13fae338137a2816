/* The strings and the tables in which equal entries are stored once. */
#include "read/profile/profile.h"

#include <math.h>

#include "read/profile/row_index.h"

struct profile_indexes {
    GStringChunk *text;
    GHashTable *strings;
    struct row_index categories, libraries, functions, frames, stacks, schemas;
    GHashTable *pid_uses; /* pid to the number of processes that have had it */
    GHashTable *sources;  /* file name to text */
    const char *state_frames[STATE_COUNT];
    GByteArray *frame_states; /* for each frame; small enough to stay in the CPU's cache */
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

/* Categories and schemas are known by the name that they start with. */
static uint64_t hash_name(const void *row)
{
    return (uintptr_t)(*(const char *const *)row);
}

static gboolean equal_names(const void *a, const void *b)
{
    return hash_name(a) == hash_name(b);
}

static gboolean equal_libraries(const void *left, const void *right)
{
    const struct profile_library *a = left, *b = right;
    return a->name == b->name && a->path == b->path && a->build_id == b->build_id &&
           a->architecture == b->architecture;
}

static uint64_t hash_library(const void *row)
{
    const struct profile_library *library = row;
    return hash_combine(hash_combine(hash_name(row), 0) + (uintptr_t)library->path,
                        (uintptr_t)library->build_id << 16);
}

static uint64_t hash_function(const void *row)
{
    const struct profile_function *function = row;
    uint64_t hash =
        hash_combine(hash_name(row), (uint64_t)function->library << 32 | function->line);
    return hash_combine(hash, (uintptr_t)function->file);
}

static gboolean equal_functions(const void *left, const void *right)
{
    const struct profile_function *a = left, *b = right;
    return a->name == b->name && a->library == b->library && a->file == b->file &&
           a->line == b->line;
}

static uint64_t hash_frame(const void *row)
{
    const struct profile_frame *frame = row;
    uint64_t hash = hash_combine(frame->category, (uint64_t)frame->function << 32 | frame->line);
    return hash_combine(hash + frame->inline_depth, frame->address);
}

static gboolean equal_frames(const void *left, const void *right)
{
    const struct profile_frame *a = left, *b = right;
    return a->function == b->function && a->category == b->category && a->line == b->line &&
           a->inline_depth == b->inline_depth && a->address == b->address &&
           a->symbol_name == b->symbol_name && a->symbol_address == b->symbol_address &&
           a->symbol_size == b->symbol_size && a->is_estimated == b->is_estimated;
}

static uint64_t hash_stack(const void *row)
{
    const struct profile_stack *stack = row;
    return (uint64_t)stack->parent << 32 | stack->frame;
}

static gboolean equal_stacks(const void *a, const void *b)
{
    return hash_stack(a) == hash_stack(b);
}

static GArray *create_table(struct row_index *index, size_t row_size,
                            uint64_t (*hash)(const void *row), GEqualFunc equal)
{
    *index = (struct row_index){g_array_new(false, false, row_size), hash, equal};
    return index->rows;
}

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
                 .segment = NAN,
                 .physical_cpus = NAN,
                 .logical_cpus = NAN,
                 .dropped_records = NAN,
                 .dropped_markers = NAN},
        .values = column_of(struct profile_value),
        .causes = column_of(struct profile_cause),
        .processes = array_of(struct profile_process),
        .threads = column_of(struct profile_thread),
        .counters = array_of(struct profile_counter),
        .findings = array_of(struct profile_finding),
        .clues = array_of(struct profile_clue),
        .facts = array_of(struct profile_fact),
        .pauses = array_of(struct profile_range),
        .indexes = g_new0(struct profile_indexes, 1),
    };
    struct profile_indexes *indexes = profile->indexes;
    indexes->text = g_string_chunk_new(16384);
    indexes->strings = g_hash_table_new(g_str_hash, g_str_equal);
    indexes->pid_uses = g_hash_table_new(NULL, NULL);
    indexes->sources = g_hash_table_new(NULL, NULL);
    profile->categories =
        create_table(&indexes->categories, sizeof(struct profile_category), hash_name, equal_names);
    profile->libraries = create_table(&indexes->libraries, sizeof(struct profile_library),
                                      hash_library, equal_libraries);
    profile->functions = create_table(&indexes->functions, sizeof(struct profile_function),
                                      hash_function, equal_functions);
    profile->frames =
        create_table(&indexes->frames, sizeof(struct profile_frame), hash_frame, equal_frames);
    profile->stacks =
        create_table(&indexes->stacks, sizeof(struct profile_stack), hash_stack, equal_stacks);
    profile->schemas =
        create_table(&indexes->schemas, sizeof(struct profile_schema), hash_name, equal_names);
    indexes->frame_states = g_byte_array_new();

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
        g_clear_pointer(&process->allocations, g_array_unref);
    FOR_EACH(struct profile_counter, counter, profile->counters)
        column_destroy(counter->points);
    column_destroy(profile->threads);
    column_destroy(profile->values);
    column_destroy(profile->causes);
    GArray *lists[] = {profile->processes, profile->counters, profile->findings,
                       profile->clues,     profile->facts,    profile->pauses};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_array_unref(lists[i]);
    FOR_EACH(struct profile_schema, schema, profile->schemas)
        g_array_unref(schema->fields);
    struct profile_indexes *indexes = profile->indexes;
    struct row_index *tables[] = {&indexes->categories, &indexes->libraries, &indexes->functions,
                                  &indexes->frames,     &indexes->stacks,    &indexes->schemas};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        row_index_clear(tables[i]);
        g_array_unref(tables[i]->rows);
    }
    g_byte_array_unref(indexes->frame_states);

    g_hash_table_unref(indexes->sources);
    g_hash_table_unref(indexes->pid_uses);
    g_hash_table_unref(indexes->strings);
    g_string_chunk_free(indexes->text);
    g_free(indexes);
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
                                      .allocation_interval = NAN,
                                      .exit_code = NAN,
                                      .exit_signal = NAN,
                                      .rank = NAN};
    return g_array_append_val(profile->processes, process)->len - 1;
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
    GByteArray *known = profile->indexes->frame_states;
    if (index == known->len)
        g_byte_array_append(known, &(uint8_t){state_of_function(profile, frame->function)}, 1);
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
    schema->fields = array_of(struct profile_field);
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
