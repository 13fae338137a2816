/*
 * Each of V8's frames holds its function, but the collector moves that within milliseconds. So a
 * running thread notes its functions itself, and only a sleeping one is read from here.
 */
#include "code/binary/exports.h"
#include "code/languages/language.h"
#include "code/languages/node/names.h"
#include "code/languages/node/scripts.h"
#include "code/languages/node/step.h"
#include "common/proc/system_call.h"
#include "common/wire/node/walk.h"

#define SAMPLES_WORTH_A_NOTICE 50

struct node {
    struct v8_layout layout;
    struct v8_reader reader; /* for the snapshot that is being unwound */
    struct v8_scripts *scripts;
    struct wasm_modules *wasm;
    struct v8_stepper *stepper;
    GHashTable *functions; /* that snapshot's notes, by object */
    bool samples_have_notes, has_map;
    unsigned samples_without_names;
};

static bool read_fact(void *binary, const char *symbol, uint32_t *value)
{
    uint64_t address = binary_find_export(binary, symbol);
    return address && binary_read(binary, address, value, sizeof *value) == sizeof *value;
}

static void *open_runtime(const struct script_runtime *runtime)
{
    struct binary *binary = runtime->code.binary;
    g_autofree struct node *node = g_new0(struct node, 1);
    if (!v8_identify(read_fact, binary, &node->layout)) {
        commons_notice(runtime->commons,
                       "no JavaScript frames from %s: only Node 20 to 26 can be read, and not "
                       "Electron, Deno or Bun",
                       binary->identity.path);
        return NULL;
    }
    node->scripts = v8_scripts_create(runtime->commons);
    node->wasm = wasm_modules_create(&node->reader);
    node->stepper = v8_stepper_create(runtime->pid, node->wasm);
    node->functions = g_hash_table_new(NULL, NULL);
    return g_steal_pointer(&node);
}

static void close_runtime(void *state)
{
    struct node *node = state;
    v8_scripts_destroy(node->scripts);
    wasm_modules_destroy(node->wasm);
    v8_stepper_destroy(node->stepper);
    g_hash_table_unref(node->functions);
    g_free(node);
}

static size_t take_notes(const struct script_runtime *runtime, int32_t tid,
                         const struct snapshot *snapshot, uint8_t *notes, size_t room)
{
    struct v8_reader reader = v8_remote_reader(&((struct node *)runtime->state)->layout, tid);
    return v8_take_notes(&reader, NULL, snapshot->bytes_address, snapshot->bytes, snapshot->size,
                         notes, room);
}

static void prepare(struct script_runtime *runtime, struct walk *walk)
{
    struct node *node = runtime->state;
    /* A worker may have ended since, but the first thread ends only with the process. */
    node->reader = v8_remote_reader(&node->layout, runtime->pid);
    walk->own_binary = runtime->code.binary;
    /* The runtime reports every library, and once the process is gone /proc cannot tell the rest.
     */
    walk->owns_unknown_code =
        walk->snapshot->script_notes_kind == NOTES_OF_NODE &&
        !task_read_memory(runtime->pid, runtime->code.range.start, &(char){0}, 1);
    if (walk->snapshot->architecture != ARCHITECTURE_X86_64)
        return;
    walk->own_step = v8_step;
    walk->own_context = node->stepper;
}

/* NULL unless a whole one starts there. */
static const struct v8_note *note_at(const struct snapshot *snapshot, size_t at)
{
    if (snapshot->script_notes_kind != NOTES_OF_NODE ||
        at + sizeof(struct v8_note) > snapshot->script_notes_size)
        return NULL;
    const struct v8_note *note = (const void *)(snapshot->script_notes + at);
    return note->size >= sizeof *note && at + note->size <= snapshot->script_notes_size ? note
                                                                                        : NULL;
}

static struct script_function *remark(const struct script_runtime *runtime, const char *text)
{
    return commons_function(runtime->commons, LANGUAGE_JAVASCRIPT, text, NULL, 0);
}

/* NULL for a builtin, and for a frame that is no function's or is not yet. */
static struct script_function *function_of_frame(const struct script_runtime *runtime,
                                                 const struct snapshot *snapshot,
                                                 const struct native_frame *frame)
{
    struct node *node = runtime->state;
    uint64_t record = frame->cfa - 16, context, object = 0;
    if (record + V8_FRAME_FUNCTION < frame->sp ||
        (snapshot_read(snapshot, record + V8_FRAME_CONTEXT, &context) && !v8_is_pointer(context)))
        return NULL;
    snapshot_read(snapshot, record + V8_FRAME_FUNCTION, &object);
    const struct v8_note *note = g_hash_table_lookup(node->functions, GSIZE_TO_POINTER(object));
    if (note && note->kind == V8_NOTE_BUILTIN)
        return NULL;
    const struct v8_note *script = note ? note_at(snapshot, note->function.script) : NULL;
    if (script)
        return v8_scripts_function(node->scripts, &node->reader, script, note);
    /* Without notes, not even a builtin's frame can be told from a script's. */
    return snapshot->script_notes_kind == NOTES_OF_NODE || node->samples_have_notes
               ? remark(runtime, "[unreadable JavaScript frame]")
               : NULL;
}

/* For code that is in no file, and is not JavaScript. */
static struct script_function *function_of_code(const struct script_runtime *runtime,
                                                const struct added_frames *added, uint32_t host)
{
    struct node *node = runtime->state;
    const struct native_frame *frame = &added->hosts[host];
    /* Code without a frame runs in its caller's. */
    bool is_bare = frame->cfa - 16 < frame->sp && host + 1 < added->host_count;
    uint64_t record = frame[is_bare].cfa - 16;
    bool is_wasm = is_wasm_frame(node->wasm, added->snapshot, record);
    const struct wasm_code *code =
        is_wasm || !host ? wasm_find(node->wasm, added->snapshot, record, frame->pc - (host > 0))
                         : NULL;
    if (code)
        return v8_named_function(runtime->commons, code->name, code->file, 0);
    if (frame->jit_name || is_bare)
        return NULL;
    return is_wasm ? remark(runtime, "[unreadable WebAssembly frame]")
           : v8_frame_is(added->snapshot, record, node->layout.facts[V8_PATTERN_FRAME])
               ? remark(runtime, "[regular expression]")
               : NULL;
}

/* Returns whether the host is code that V8 has made, to which it gives no unwind tables. */
static bool add_frame(const struct script_runtime *runtime, struct added_frames *added,
                      uint32_t host)
{
    struct node *node = runtime->state;
    const struct native_frame *frame = &added->hosts[host];
    if (frame->function.end || (frame->binary && frame->binary != runtime->code.binary))
        return false;
    bool has_notes = added->snapshot->script_notes_kind == NOTES_OF_NODE;
    node->has_map |= frame->jit_name != NULL;
    struct script_function *function = NULL;
    if (node->has_map && !has_notes)
        function = frame->jit_name ? v8_function(runtime->commons, frame->jit_name) : NULL;
    else if (frame->cfa)
        function = function_of_frame(runtime, added->snapshot, frame);
    if (!function && frame->cfa && !frame->binary)
        function = function_of_code(runtime, added, host);

    /* A builtin at the leaf works for the function, whether or not the frame is its own. */
    bool is_helper = !host && frame->binary;
    if (function)
        added_frames_put(added, (struct added_frame){frame_of_script(function, function->line),
                                                     host + is_helper, !is_helper, is_helper});
    else if (!frame->binary && !frame->jit_name && (has_notes || node->samples_have_notes))
        added_frames_hide(added, host);
    return true;
}

static void add_frames(const struct script_runtime *runtime, struct added_frames *added)
{
    struct node *node = runtime->state;
    const struct snapshot *snapshot = added->snapshot;
    node->samples_have_notes |= runtime->is_sample && snapshot->script_notes_kind == NOTES_OF_NODE;
    g_hash_table_remove_all(node->functions);
    const struct v8_note *note;
    for (size_t at = 0; (note = note_at(snapshot, at)); at += note->size) {
        if (note->kind != V8_NOTE_SCRIPT)
            g_hash_table_insert(node->functions, GSIZE_TO_POINTER(note->object), (void *)note);
    }
    bool is_in_script = false;
    for (uint32_t host = 0; host < added->host_count; host++)
        is_in_script |= add_frame(runtime, added, host);
    if (is_in_script && runtime->is_sample && !node->samples_have_notes && !node->has_map &&
        ++node->samples_without_names == SAMPLES_WORTH_A_NOTICE)
        commons_notice(runtime->commons,
                       "only waiting threads have JavaScript frames: running ones need the timer "
                       "inside the process, which neither -p nor --engine perf has, or node "
                       "--perf-basic-prof --interpreted-frames-native-stack");
}

const struct language node_language = {
    /* Electron, Deno and Bun have Node's interface for add-ons too. */
    .symbol = "napi_create_function",
    .library = &node_library,
    .open = open_runtime,
    .close = close_runtime,
    .notes_kind = NOTES_OF_NODE,
    .take_notes = take_notes,
    .prepare = prepare,
    .add_frames = add_frames,
};
