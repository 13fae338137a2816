/*
 * Node's functions are named by the perf map that the runtime has V8 write. Reading its heap
 * instead would misname running functions, so without a map only waiting threads get names.
 */
#include <fcntl.h>
#include <unistd.h>

#include "code/binary/exports.h"
#include "code/binary/locate.h"
#include "code/languages/language.h"
#include "code/languages/node/heap.h"
#include "code/languages/node/names.h"
#include "code/languages/node/step.h"
#include "common/wire/node.h"

#define SAMPLES_WORTH_A_NOTICE 50

struct node {
    struct v8_stepper *stepper;
    struct v8_heap *heap; /* may be NULL */
    bool has_names;       /* from a map */
    unsigned samples_without_names;
};

static uint32_t exported_number(struct binary *binary, const char *symbol)
{
    uint32_t number = 0;
    uint64_t address = binary_find_export(binary, symbol);
    return address && binary_read(binary, address, &number, sizeof number) ? number : 0;
}

/* Not at an exec, which may be told late: the map would then be the new image's. */
static void remove_own_map(void *data)
{
    g_autofree struct file_place *map = data;
    struct stat status;
    if (fstatat(map->directory, map->path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        status.st_mode == OWN_PERF_MAP_MODE)
        unlinkat(map->directory, map->path, 0);
    file_place_release(map);
}

static void *open_runtime(const struct script_runtime *runtime)
{
    struct binary *binary = runtime->code.binary;
    if (!v8_is_known(exported_number(binary, "_ZN2v88internal7Version6major_E"),
                     exported_number(binary, "_ZN2v88internal7Version6minor_E"))) {
        commons_notice(runtime->commons, "no JavaScript frames from %s: it is not Node 20 to 24",
                       binary->identity.path);
        return NULL;
    }
    uint64_t started;
    g_autofree char *path = locate_perf_map(runtime->pid, &started);
    struct file_place map = locate_place(runtime->pid, path);
    commons_add_chore(runtime->commons, runtime->pid, remove_own_map, g_memdup2(&map, sizeof map));
    struct node node = {v8_stepper_create(runtime->pid), v8_heap_create(binary, runtime->commons)};
    return g_memdup2(&node, sizeof node);
}

static void close_runtime(void *state)
{
    struct node *node = state;
    v8_stepper_destroy(node->stepper);
    g_clear_pointer(&node->heap, v8_heap_destroy);
    g_free(node);
}

static void prepare(struct script_runtime *runtime, struct walk *walk)
{
    walk->own_binary = runtime->code.binary;
    if (walk->snapshot->architecture != ARCHITECTURE_X86_64)
        return;
    walk->own_step = v8_step;
    walk->own_context = ((struct node *)runtime->state)->stepper;
}

static void put(struct added_frames *added, uint32_t host, struct script_function *function)
{
    if (function)
        added_frames_put(added,
                         (struct added_frame){frame_of_script(function, function->line), host,
                                              .replaces_host = !added->hosts[host].binary});
}

/* V8 gives its code no unwind tables. */
static bool is_made_by_v8(const struct script_runtime *runtime, const struct native_frame *frame)
{
    return !frame->function.end && frame->cfa &&
           (!frame->binary || frame->binary == runtime->code.binary);
}

static void add_from_heap(const struct script_runtime *runtime, struct added_frames *added)
{
    struct v8_heap *heap = ((struct node *)runtime->state)->heap;
    if (heap)
        v8_heap_begin(heap, runtime->tid);
    for (uint32_t host = 0; heap && host < added->host_count; host++) {
        if (is_made_by_v8(runtime, &added->hosts[host]))
            put(added, host, v8_heap_function(heap, added->snapshot, added->hosts[host].cfa - 16));
    }
}

static void count_sample(const struct script_runtime *runtime, const struct added_frames *added)
{
    bool is_in_script = false;
    for (uint32_t host = 0; host < added->host_count; host++)
        is_in_script |= is_made_by_v8(runtime, &added->hosts[host]);
    if (is_in_script &&
        ++((struct node *)runtime->state)->samples_without_names == SAMPLES_WORTH_A_NOTICE)
        commons_notice(runtime->commons,
                       "only waiting threads have JavaScript frames: running ones need V8's perf "
                       "map, which Setae could not ask for");
}

static void add_frames(const struct script_runtime *runtime, struct added_frames *added)
{
    struct node *node = runtime->state;
    for (uint32_t host = 0; host < added->host_count; host++) {
        const char *name = added->hosts[host].jit_name;
        node->has_names |= name != NULL;
        put(added, host, name ? v8_function(runtime->commons, name) : NULL);
    }
    if (!node->has_names && runtime->is_sample)
        count_sample(runtime, added);
    else if (!node->has_names)
        add_from_heap(runtime, added);
}

const struct language node_language = {
    .symbol = NODE_SYMBOL,
    .library = &node_library,
    .open = open_runtime,
    .close = close_runtime,
    .prepare = prepare,
    .add_frames = add_frames,
};
