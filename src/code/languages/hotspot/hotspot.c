/*
 * HotSpot is read from outside. A stack's copy holds all that changes quickly, and what its words
 * point to stays put for far longer than a sample takes to arrive.
 */
#include "code/languages/hotspot/step.h"
#include "code/languages/hotspot/thread_names.h"
#include "code/languages/language.h"
#include "common/base/clock.h"

/* The innermost of a frame's inlined calls has this order. */
#define INNERMOST_ORDER 1024
#define FAILURES_WORTH_A_NOTICE 20

struct hotspot {
    struct vm vm;
    enum vm_state state;
    unsigned failures;
    struct code_cache code;
    struct object_layout objects;
    bool has_checked_flags;
};

static void *open_runtime(const struct script_runtime *runtime)
{
    if (runtime->code.binary->machine != EM_X86_64) {
        commons_notice(runtime->commons, "no Java frames: HotSpot is read only on x86-64");
        return NULL;
    }
    struct hotspot *hotspot = g_new0(struct hotspot, 1);
    code_cache_init(&hotspot->code, &hotspot->vm, runtime->commons);
    return hotspot;
}

static void close_runtime(void *hotspot)
{
    code_cache_deinit(&((struct hotspot *)hotspot)->code);
    g_free(hotspot);
}

static void learn(const struct script_runtime *runtime, const struct walk *walk)
{
    struct hotspot *hotspot = runtime->state;
    struct code_mapping library;
    if (!address_space_find(walk->space, runtime->code.range.start, walk->snapshot->time,
                            &library) ||
        !library.binary)
        return;
    hotspot->vm.has_failed = false;
    hotspot->state = vm_learn(&hotspot->vm, &library);
    if (hotspot->state == VM_UNKNOWN_VERSION)
        commons_notice(runtime->commons, "no Java frames from %s: it is not HotSpot 17 to 25",
                       library.binary->identity.path);
    else if (hotspot->vm.has_failed && ++hotspot->failures == FAILURES_WORTH_A_NOTICE)
        commons_notice(
            runtime->commons,
            "no Java frames from a JVM that had ended, or whose memory Setae may not read");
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
    remote_begin(&hotspot->vm.memory, runtime->pid);
    if (hotspot->state == VM_UNREAD)
        learn(runtime, walk);
    if (hotspot->state != VM_KNOWN)
        return;
    code_cache_begin(&hotspot->code, clock_now());
    walk->own_step = step_in_java;
    walk->own_context = runtime;
}

static void put(const struct script_runtime *runtime, struct added_frames *added, uint32_t host,
                struct frame frame, uint32_t depth)
{
    /* The caches may let go of the function before the stack has taken it. */
    const struct script_function *function = frame_script_function(&frame);
    struct script_function *kept = commons_function(runtime->commons, LANGUAGE_JAVA, function->name,
                                                    function->file, function->line);
    added_frames_put(added, (struct added_frame){frame_of_script(kept, frame.line), host, true,
                                                 INNERMOST_ORDER - depth});
}

static void put_remark(const struct script_runtime *runtime, struct added_frames *added,
                       uint32_t host, const char *remark)
{
    put(runtime, added, host, frame_of_script(&(struct script_function){.name = remark}, 0), 0);
}

static bool add_interpreted(const struct script_runtime *runtime, struct added_frames *added,
                            uint32_t host)
{
    const struct native_frame *frame = &added->hosts[host];
    const struct snapshot *snapshot = added->snapshot;
    uint64_t record = frame->cfa - 16, address, position = 0;
    if (frame->cfa && record < frame->sp + INTERPRETED_METHOD) { /* its frame is not built yet */
        added_frames_hide(added, host);
        return true;
    }
    const struct method *method =
        snapshot_read(snapshot, record - INTERPRETED_METHOD, &address)
            ? methods_find(&((struct hotspot *)runtime->state)->code.methods, address)
            : NULL;
    if (!method)
        return false;
    if (host == 0 && snapshot->known_registers >> REGISTER_R13 & 1)
        position = snapshot->registers[REGISTER_R13];
    if (!range_contains(method->bytecode, position))
        snapshot_read(snapshot, record - INTERPRETED_BYTECODE, &position);
    uint32_t line = range_contains(method->bytecode, position)
                        ? method_line(method, (int64_t)(position - method->bytecode.start))
                        : 0;
    put(runtime, added, host, frame_of_script(method->function, line), 0);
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

static bool add_compiled(const struct script_runtime *runtime, struct added_frames *added,
                         uint32_t host, struct blob *blob)
{
    struct hotspot *hotspot = runtime->state;
    const struct native_frame *frame = &added->hosts[host];
    bool is_return_address = jit_unmarked(frame->location.address) != frame->pc;
    uint64_t pc = frame->pc;
    if (pc == blob->deoptimizer)
        snapshot_read(added->snapshot, frame->sp + blob->original_pc_offset, &pc);
    if (!is_return_address && !hotspot->has_checked_flags)
        check_flags(runtime);
    const struct site *site = code_cache_site(&hotspot->code, blob, pc, is_return_address);
    for (uint32_t i = 0; i < site->depth; i++)
        put(runtime, added, host, site->frames[i], i);
    return site->depth;
}

static bool add_frame(const struct script_runtime *runtime, struct added_frames *added,
                      uint32_t host)
{
    struct code_cache *code = &((struct hotspot *)runtime->state)->code;
    if (range_contains(code->interpreter, added->hosts[host].pc))
        return add_interpreted(runtime, added, host);
    struct blob *blob = code_cache_find(code, jit_unmarked(added->hosts[host].location.address));
    if (!blob)
        return false;
    if (blob->method)
        return add_compiled(runtime, added, host, blob);
    g_autofree char *remark = host == 0 ? g_strdup_printf("[JVM: %s]", blob->name) : NULL;
    if (remark)
        put_remark(runtime, added, host, remark);
    else
        added_frames_hide(added, host);
    return true;
}

static void add_frames(const struct script_runtime *runtime, struct added_frames *added)
{
    const struct hotspot *hotspot = runtime->state;
    for (uint32_t host = 0; host < added->host_count; host++) {
        if (range_contains(hotspot->code.range, added->hosts[host].pc) &&
            !add_frame(runtime, added, host))
            put_remark(runtime, added, host, "[unreadable Java frame]");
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
    .thread_name = thread_name,
    .prepare = prepare,
    .add_frames = add_frames,
};
