/*
 * CPython keeps its frames outside the stack, and they change within microseconds. So a running
 * thread notes them itself, and only a sleeping one is read from here.
 */
#include "code/binary/exports.h"
#include "code/languages/language.h"
#include "code/languages/python/frames.h"
#include "code/languages/python/thread_names.h"
#include "code/languages/remote.h"
#include "common/proc/proc.h"
#include "common/wire/python/notes.h"
#include "common/wire/python/walk.h"

/* Perf events take a few samples before a process has armed its timers. */
#define SAMPLES_WORTH_A_NOTICE 50

struct interpreter {
    struct python python;
    GHashTable *threads; /* struct known_thread, by tid */
    uint64_t named_threads;
    bool samples_have_notes;
    unsigned samples_without_notes;
};

struct known_thread {
    struct python_hint hint;
    int32_t inner_id; /* 0 until it is needed */
};

static uint64_t find_symbol(void *context, const char *name)
{
    const struct code_mapping *code = context;
    uint64_t address = binary_find_export(code->binary, name);
    return address ? address + code->bias : 0;
}

static bool read_constant(void *context, void *to, uint64_t address, size_t size,
                          G_GNUC_UNUSED bool is_kept)
{
    const struct code_mapping *code = context;
    return binary_read(code->binary, address - code->bias, to, size) == size;
}

static void *interpreter_create(const struct python *python)
{
    struct interpreter interpreter = {*python, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&interpreter, sizeof interpreter);
}

static void *open_runtime(const struct script_runtime *runtime)
{
    struct python python = {0};
    struct code_mapping code = runtime->code;
    enum python_support support =
        python_identify(&(struct python_memory){read_constant, &code}, find_symbol, &python);
    if (support == PYTHON_SUPPORTED)
        return interpreter_create(&python);
    commons_notice(runtime->commons, "no Python frames from %s: %s", code.binary->identity.path,
                   support == PYTHON_FREE_THREADED ? "it is a free-threaded build"
                   : support == PYTHON_DEBUG_BUILD ? "it is a debug build"
                                                   : "it is not a release of CPython 3.10 to 3.15");
    return NULL;
}

static void close_runtime(void *state)
{
    g_hash_table_unref(((struct interpreter *)state)->threads);
    g_free(state);
}

static void *inherit(const void *state)
{
    return interpreter_create(&((const struct interpreter *)state)->python);
}

static void forget_thread(void *state, int32_t tid)
{
    g_hash_table_remove(((struct interpreter *)state)->threads, GINT_TO_POINTER(tid));
}

static struct known_thread *known_thread(struct interpreter *interpreter, int32_t tid)
{
    struct known_thread *thread = g_hash_table_lookup(interpreter->threads, GINT_TO_POINTER(tid));
    if (!thread)
        g_hash_table_insert(interpreter->threads, GINT_TO_POINTER(tid),
                            thread = g_new0(struct known_thread, 1));
    return thread;
}

static int32_t inner_id_of(struct interpreter *interpreter, int32_t tid)
{
    struct known_thread *known = known_thread(interpreter, tid);
    return known->inner_id = known->inner_id ?: task_inner_id(tid);
}

static bool read_remote(void *remote, void *to, uint64_t address, size_t size,
                        G_GNUC_UNUSED bool is_kept)
{
    return remote_read(remote, to, address, size);
}

static size_t take_notes(const struct script_runtime *runtime, int32_t tid,
                         const struct snapshot *snapshot, uint8_t *notes, size_t room)
{
    struct interpreter *interpreter = runtime->state;
    struct known_thread *known = known_thread(interpreter, tid);
    struct python_thread thread = {.kernel_id = inner_id_of(interpreter, tid),
                                   .stack_low = snapshot->bytes_address,
                                   .stack_high = snapshot->bytes_address + snapshot->size,
                                   .hint = &known->hint};
    struct remote remote;
    remote_begin(&remote, tid);
    return python_take_notes(&interpreter->python, &(struct python_memory){read_remote, &remote},
                             &thread, notes, room);
}

/* A name that Python has made up gives way to one that the program has told the kernel. */
static bool gives_way(const struct script_runtime *runtime, const char *name)
{
    struct task_stat own, first;
    return (g_str_has_prefix(name, "Thread-") || g_str_has_prefix(name, "Dummy-")) &&
           task_stat_read(runtime->pid, runtime->tid, &own) &&
           task_stat_read(runtime->pid, runtime->pid, &first) &&
           !g_str_equal(own.name, first.name) && !g_str_has_prefix(name, own.name);
}

static char *thread_name(const struct script_runtime *runtime, uint64_t sp)
{
    struct interpreter *interpreter = runtime->state;
    struct remote remote;
    remote_begin(&remote, runtime->tid);
    struct python_reader reader = {&interpreter->python,
                                   &(struct python_memory){read_remote, &remote}};
    g_autofree char *name = python_thread_name(&reader, &interpreter->named_threads,
                                               inner_id_of(interpreter, runtime->tid), sp);
    return name && !gives_way(runtime, name) ? g_steal_pointer(&name) : NULL;
}

static int32_t thread_with_state(const struct interpreter *interpreter, uint64_t state)
{
    GHashTableIter iterator;
    void *tid, *thread;
    g_hash_table_iter_init(&iterator, interpreter->threads);
    while (state && g_hash_table_iter_next(&iterator, &tid, &thread)) {
        if (((const struct known_thread *)thread)->hint.state == state)
            return GPOINTER_TO_INT(tid);
    }
    return 0;
}

static void add_gil_wait(const struct script_runtime *runtime, const struct python_notes *notes,
                         struct added_frames *added)
{
    python_add_leaf(runtime->commons, added, REMARK_GIL, 0, 0);
    int32_t holder = thread_with_state(runtime->state, notes->gil_holder);
    if (holder && notes->gil_holder != notes->thread)
        python_add_leaf(runtime->commons, added, REMARK_GIL_HOLDER, holder, 1);
}

static void count_sample(const struct script_runtime *runtime, const struct added_frames *added)
{
    struct interpreter *interpreter = runtime->state;
    interpreter->samples_have_notes |= added->snapshot->script_notes_size > 0;
    bool is_in_interpreter = false;
    for (size_t i = 0; !interpreter->samples_have_notes && i < added->host_count; i++)
        is_in_interpreter |= added->hosts[i].binary == runtime->code.binary;
    if (is_in_interpreter && ++interpreter->samples_without_notes == SAMPLES_WORTH_A_NOTICE)
        commons_notice(
            runtime->commons,
            "only waiting threads have Python frames: running ones need the timer inside "
            "the process, which is absent under -p or --engine perf, and from a static Python");
}

static void add_frames(const struct script_runtime *runtime, struct added_frames *added)
{
    const struct snapshot *snapshot = added->snapshot;
    if (runtime->is_sample)
        count_sample(runtime, added);
    const struct python_notes *notes = (const void *)snapshot->script_notes;
    if (snapshot->script_notes_kind != NOTES_OF_PYTHON ||
        snapshot->script_notes_size < sizeof *notes || !notes->thread)
        return;
    if (runtime->is_sample)
        known_thread(runtime->state, runtime->tid)->hint.state = notes->thread;
    python_add_calls(runtime->commons, added);
    if (snapshot->awaited && snapshot->awaited - notes->gil < PYTHON_GIL_SIZE)
        add_gil_wait(runtime, notes, added);
}

const struct language python_language = {
    .symbol = "PyEval_EvalCode",
    .library = &python_library,
    .open = open_runtime,
    .close = close_runtime,
    .inherit = inherit,
    .forget_thread = forget_thread,
    .notes_kind = NOTES_OF_PYTHON,
    .take_notes = take_notes,
    .thread_name = thread_name,
    .add_frames = add_frames,
};
