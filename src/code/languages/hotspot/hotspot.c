/*
 * HotSpot is read from outside. A stack's copy holds all that changes quickly, and what its words
 * point to stays put for far longer than a sample takes to arrive.
 */
#include "code/binary/exports.h"
#include "code/languages/hotspot/frozen.h"
#include "code/languages/hotspot/thread_names.h"
#include "code/languages/language.h"
#include "common/wire/hotspot/notes.h"

/* The innermost of the calls under one native frame has this order. */
#define INNERMOST_ORDER (1 << 20)
#define FAILURES_WORTH_A_NOTICE 20

struct hotspot {
    struct remote memory;
    struct vm_fact_value facts[VM_FACT_COUNT];
    struct vm vm;
    enum vm_state state;
    unsigned failures;
    struct code_cache code;
    struct object_layout objects;
    struct chunk_layout chunks;
    bool has_checked_flags;
};

static uint64_t find_symbol(void *library, const char *name)
{
    const struct code_mapping *code = library;
    return binary_find_export(code->binary, name) + code->bias;
}

static void learn(const struct script_runtime *runtime, struct hotspot *hotspot,
                  struct code_mapping library)
{
    hotspot->state = vm_learn(&hotspot->vm, find_symbol, &library);
    if (hotspot->state == VM_UNKNOWN_VERSION)
        commons_notice(runtime->commons, "no Java frames from %s: it is not HotSpot 17 to 25",
                       library.binary->identity.path);
    else if (hotspot->vm.has_failed && ++hotspot->failures == FAILURES_WORTH_A_NOTICE)
        commons_notice(
            runtime->commons,
            "no Java frames from a JVM that had ended, or whose memory Setae may not read");
}

static void *open_runtime(const struct script_runtime *runtime)
{
    if (runtime->code.binary->machine != EM_X86_64) {
        commons_notice(runtime->commons, "no Java frames: HotSpot is read only on x86-64");
        return NULL;
    }
    struct hotspot *hotspot = g_new0(struct hotspot, 1);
    hotspot->vm = vm_from_outside(&hotspot->memory, hotspot->facts);
    code_cache_init(&hotspot->code, &hotspot->vm, runtime->commons);
    /* If it has been running for a while, lifetimes must start before its first stacks. */
    remote_begin(&hotspot->memory, runtime->pid);
    learn(runtime, hotspot, runtime->code);
    if (hotspot->state == VM_KNOWN)
        code_cache_begin(&hotspot->code, UINT64_MAX);
    return hotspot;
}

static void close_runtime(void *hotspot)
{
    code_cache_deinit(&((struct hotspot *)hotspot)->code);
    g_free(hotspot);
}

static bool step_in_java(const struct walk *walk, const struct frame_state *state,
                         struct native_frame *frame, struct frame_state *caller,
                         enum step_result *result)
{
    const struct script_runtime *runtime = walk->own_context;
    struct hotspot *hotspot = runtime->state;
    if (frame->binary && frame->bias != runtime->code.bias)
        return false;
    return hotspot_step(&hotspot->code, walk, state, frame, caller, result);
}

static void prepare(struct script_runtime *runtime, struct walk *walk)
{
    struct hotspot *hotspot = runtime->state;
    remote_begin(&hotspot->memory, runtime->pid);
    struct code_mapping library;
    if (hotspot->state == VM_UNREAD &&
        address_space_find(walk->space, runtime->code.range.start, walk->snapshot->time,
                           &library) &&
        library.binary)
        learn(runtime, hotspot, library);
    if (hotspot->state != VM_KNOWN)
        return;
    code_cache_begin(&hotspot->code, walk->snapshot->time);
    walk->own_step = step_in_java;
    walk->own_context = runtime;
}

static size_t take_notes(const struct script_runtime *runtime, int32_t tid,
                         const struct snapshot *snapshot, uint8_t *notes, size_t room)
{
    struct hotspot *hotspot = runtime->state;
    remote_begin(&hotspot->memory, tid);
    if (hotspot->state != VM_KNOWN || !hotspot_learn_chunks(&hotspot->vm, &hotspot->chunks))
        return 0;
    return hotspot_take_notes(&hotspot->vm, &hotspot->chunks,
                              hotspot_find_thread(&hotspot->vm, snapshot->sp), notes, room);
}

/* Where the next call goes: under a native frame, and outside those that are there already. */
struct place {
    const struct script_runtime *runtime;
    struct code_cache *code;
    struct added_frames *added;
    uint32_t host, depth;
};

static void put(struct place *place, const char *name, const char *file, uint32_t first_line,
                uint32_t line)
{
    /* The caches may let go of the function before the stack has taken it. */
    struct script_function *kept =
        commons_function(place->runtime->commons, LANGUAGE_JAVA, name, file, first_line);
    added_frames_put(place->added, (struct added_frame){frame_of_script(kept, line), place->host,
                                                        true, INNERMOST_ORDER - place->depth++});
}

static void put_call(struct place *place, const struct script_function *function, uint32_t line)
{
    put(place, function->name, function->file, function->line, line);
}

static bool add_interpreted(struct place *place, const struct snapshot *snapshot,
                            const struct native_frame *frame)
{
    uint64_t record = frame->cfa - 16, address, position = 0;
    if (frame->cfa && record < frame->sp + INTERPRETED_METHOD) /* its frame is not built yet */
        return true;
    const struct method *method = snapshot_read(snapshot, record - INTERPRETED_METHOD, &address)
                                      ? methods_find(&place->code->methods, address)
                                      : NULL;
    if (!method)
        return false;
    if (place->host == 0 && snapshot->known_registers >> REGISTER_R13 & 1)
        position = snapshot->registers[REGISTER_R13];
    if (!range_contains(method->bytecode, position))
        snapshot_read(snapshot, record - INTERPRETED_BYTECODE, &position);
    uint32_t line = range_contains(method->bytecode, position)
                        ? method_line(method, (int64_t)(position - method->bytecode.start))
                        : 0;
    put_call(place, method->function, line);
    return true;
}

static void check_flags(const struct script_runtime *runtime)
{
    struct hotspot *hotspot = runtime->state;
    hotspot->has_checked_flags = true;
    hotspot->vm.has_failed = false;
    if (!vm_flag_is_set(&hotspot->vm, "DebugNonSafepoints") && !hotspot->vm.has_failed)
        commons_notice(
            runtime->commons,
            "running Java code may be placed in a neighbouring line or inlined method, "
            "since the JVM lacks -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints");
}

static bool add_compiled(struct place *place, const struct snapshot *snapshot,
                         const struct native_frame *frame, struct blob *blob)
{
    if (!lifetime_holds_stack(&place->code->methods.lifetimes, &blob->lifetime))
        return false;
    bool is_return_address = jit_unmarked(frame->location.address) != frame->pc;
    uint64_t pc = frame->pc;
    if (pc == blob->deoptimizer)
        snapshot_read(snapshot, frame->sp + blob->original_pc_offset, &pc);
    if (!is_return_address && !((struct hotspot *)place->runtime->state)->has_checked_flags)
        check_flags(place->runtime);
    const struct site *site = code_cache_site(place->code, blob, pc, is_return_address);
    for (uint32_t i = 0; i < site->depth; i++)
        put_call(place, frame_script_function(&site->frames[i]), site->frames[i].line);
    return site->depth;
}

static bool add_known(struct place *place, const struct snapshot *snapshot,
                      const struct native_frame *frame)
{
    if (range_contains(place->code->interpreter, frame->pc))
        return add_interpreted(place, snapshot, frame);
    struct blob *blob = code_cache_find(place->code, jit_unmarked(frame->location.address));
    if (blob && blob->method)
        return add_compiled(place, snapshot, frame, blob);
    g_autofree char *remark =
        blob && place->host == 0 ? g_strdup_printf("[JVM: %s]", blob->name) : NULL;
    if (remark)
        put(place, remark, NULL, 0, 0);
    return blob;
}

static void add_frame(void *place, const struct snapshot *snapshot,
                      const struct native_frame *frame)
{
    if (!add_known(place, snapshot, frame))
        put(place, "[unreadable Java frame]", NULL, 0, 0);
}

/* While it yields, its thawed frames may have been frozen again already, and would show twice. */
static bool is_yielding(const struct added_frames *added)
{
    for (unsigned i = 0; i < added->list->len; i++) {
        const struct frame *frame = &g_array_index(added->list, struct added_frame, i).frame;
        if (frame->module == MODULE_SCRIPT &&
            g_str_equal(frame_script_function(frame)->name, "Continuation.doYield"))
            return true;
    }
    return false;
}

/* They stand where the barrier is, under the call that a stack without frozen frames has there. */
static void add_frozen(struct place *place)
{
    if (is_yielding(place->added) ||
        !hotspot_walk_frozen(place->code, place->added->snapshot, add_frame, place))
        put(place, "[frozen Java frames]", NULL, 0, 0);
    put(place, "Continuation.enterSpecial", "jdk/internal/vm/Continuation.java", 0, 0);
}

static void add_frames(const struct script_runtime *runtime, struct added_frames *added)
{
    struct code_cache *code = &((struct hotspot *)runtime->state)->code;
    for (uint32_t host = 0; host < added->host_count; host++) {
        struct place place = {runtime, code, added, host};
        if (!range_contains(code->range, added->hosts[host].pc))
            continue;
        if (host > 0 && added->hosts[host].pc == code->return_barrier)
            add_frozen(&place);
        else
            add_frame(&place, added->snapshot, &added->hosts[host]);
        if (!place.depth)
            added_frames_hide(added, host);
    }
}

static char *thread_name(const struct script_runtime *runtime, uint64_t sp)
{
    struct hotspot *hotspot = runtime->state;
    return hotspot->state == VM_KNOWN ? hotspot_thread_name(&hotspot->vm, &hotspot->objects, sp)
                                      : NULL;
}

const struct language hotspot_language = {
    .symbol = "gHotSpotVMStructs",
    .library = &hotspot_library,
    .open = open_runtime,
    .close = close_runtime,
    .notes_kind = NOTES_OF_HOTSPOT,
    .take_notes = take_notes,
    .thread_name = thread_name,
    .prepare = prepare,
    .add_frames = add_frames,
};
