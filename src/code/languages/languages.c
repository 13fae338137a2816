#include "code/languages/languages.h"

#include "code/binary/exports.h"
#include "code/languages/commons.h"
#include "code/languages/language.h"
#include "common/wire/records.h"

const struct language *const language_table[LANGUAGE_COUNT] = {
    [LANGUAGE_PYTHON] = &python_language,
    [LANGUAGE_JAVA] = &hotspot_language,
    [LANGUAGE_JAVASCRIPT] = &node_language,
};
static const struct language *const *const all = &language_table[LANGUAGE_NONE + 1];
#define COUNT (LANGUAGE_COUNT - 1)

/* A slot without a language is free. One without a state holds a build that is not understood. */
struct process_runtimes {
    struct script_runtime slots[COUNT];
};

#define FOR_EACH_RUNTIME(runtime, process)                                        \
    for (struct script_runtime * (runtime) = (process) ? (process)->slots : NULL; \
         (runtime) && (runtime) < (process)->slots + COUNT; (runtime)++)          \
        if ((runtime)->state)

struct languages {
    struct script_commons commons;
    GHashTable *processes; /* by pid, for those with a runtime */
    GByteArray *exporters; /* by module: 1, and a bit above it for each language that it runs */
    int32_t tid;
    bool is_sample;
    uint8_t notes[WIRE_MAX_NOTES];
};

static void process_runtimes_destroy(void *data)
{
    struct process_runtimes *process = data;
    FOR_EACH_RUNTIME(runtime, process)
        runtime->language->close(runtime->state);
    g_free(process);
}

struct languages *languages_create(void)
{
    struct languages *languages = g_new0(struct languages, 1);
    commons_init(&languages->commons);
    languages->processes = g_hash_table_new_full(NULL, NULL, NULL, process_runtimes_destroy);
    languages->exporters = g_byte_array_new();
    return languages;
}

void languages_destroy(struct languages *languages)
{
    g_hash_table_unref(languages->processes);
    g_byte_array_unref(languages->exporters);
    commons_deinit(&languages->commons);
    g_free(languages);
}

static struct process_runtimes *runtimes_of(const struct languages *languages, int32_t pid)
{
    return g_hash_table_lookup(languages->processes, GINT_TO_POINTER(pid));
}

static struct script_runtime *slot_of(struct languages *languages, int32_t pid, size_t index)
{
    if (!runtimes_of(languages, pid))
        g_hash_table_insert(languages->processes, GINT_TO_POINTER(pid),
                            g_new0(struct process_runtimes, 1));
    return &runtimes_of(languages, pid)->slots[index];
}

/* A bit for each language whose runtime this is. */
static unsigned languages_in(struct languages *languages, struct binary *binary)
{
    while (languages->exporters->len <= binary->module)
        g_byte_array_append(languages->exporters, (const uint8_t[]){0}, 1);
    uint8_t *bits = &languages->exporters->data[binary->module];
    for (size_t i = 0; i < COUNT && !(*bits & 1); i++)
        *bits |= binary_find_export(binary, all[i]->symbol) ? 2 << i : 0;
    *bits |= 1;
    return *bits >> 1;
}

static void mapped(void *context, int32_t pid, const struct code_mapping *mapping)
{
    struct languages *languages = context;
    unsigned found = languages_in(languages, mapping->binary);
    for (size_t i = 0; i < COUNT; i++) {
        struct script_runtime *runtime = found >> i & 1 ? slot_of(languages, pid, i) : NULL;
        if (!runtime || runtime->language)
            continue;
        *runtime = (struct script_runtime){all[i], &languages->commons, pid, *mapping};
        runtime->state = all[i]->open(runtime);
    }
}

static void forked(void *context, int32_t parent_pid, int32_t child_pid)
{
    struct process_runtimes *parent = runtimes_of(context, parent_pid);
    FOR_EACH_RUNTIME(runtime, parent) {
        if (!runtime->language->inherit)
            continue;
        struct script_runtime *copy = slot_of(context, child_pid, runtime - parent->slots);
        *copy = *runtime;
        copy->pid = child_pid;
        copy->state = runtime->language->inherit(runtime->state);
    }
}

static void forgotten(void *context, int32_t pid)
{
    g_hash_table_remove(((struct languages *)context)->processes, GINT_TO_POINTER(pid));
}

static bool knows(void *context, int32_t pid)
{
    return runtimes_of(context, pid);
}

static void prepare(void *context, int32_t pid, struct walk *walk)
{
    struct languages *languages = context;
    struct process_runtimes *process = runtimes_of(languages, pid);
    commons_trim(&languages->commons);
    FOR_EACH_RUNTIME(runtime, process) {
        runtime->tid = languages->tid;
        runtime->is_sample = languages->is_sample;
        if (runtime->language->prepare)
            runtime->language->prepare(runtime, walk);
    }
}

static void add_frames(void *context, int32_t pid, struct added_frames *added)
{
    struct process_runtimes *process = runtimes_of(context, pid);
    FOR_EACH_RUNTIME(runtime, process) {
        if (runtime->language->add_frames)
            runtime->language->add_frames(runtime, added);
    }
}

struct unwind_guide languages_guide(struct languages *languages)
{
    return (struct unwind_guide){mapped, forked, forgotten, knows, prepare, add_frames, languages};
}

void languages_turn_to(struct languages *languages, int32_t tid, bool is_sample)
{
    languages->tid = tid;
    languages->is_sample = is_sample;
}

void languages_forget_thread(struct languages *languages, int32_t pid, int32_t tid)
{
    struct process_runtimes *process = runtimes_of(languages, pid);
    FOR_EACH_RUNTIME(runtime, process) {
        if (runtime->language->forget_thread)
            runtime->language->forget_thread(runtime->state, tid);
    }
}

void languages_take_notes(struct languages *languages, int32_t pid, int32_t tid,
                          struct snapshot *snapshot)
{
    struct process_runtimes *process = runtimes_of(languages, pid);
    FOR_EACH_RUNTIME(runtime, process) {
        if (!runtime->language->take_notes || snapshot->script_notes_size)
            continue;
        snapshot->script_notes = languages->notes;
        snapshot->script_notes_kind = runtime->language->notes_kind;
        snapshot->script_notes_size = runtime->language->take_notes(
            runtime, tid, snapshot, languages->notes, sizeof languages->notes);
    }
}

char *languages_thread_name(struct languages *languages, int32_t pid, uint64_t sp)
{
    struct process_runtimes *process = runtimes_of(languages, pid);
    FOR_EACH_RUNTIME(runtime, process) {
        char *name =
            runtime->language->thread_name ? runtime->language->thread_name(runtime, sp) : NULL;
        if (name)
            return name;
    }
    return NULL;
}

const char *const *languages_notices(const struct languages *languages)
{
    return (const char *const *)languages->commons.notices->pdata;
}
