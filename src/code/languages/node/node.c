/*
 * Node's functions are named by the perf map that the runtime has V8 write. Reading its heap
 * instead would misname running functions, since the collector moves them within milliseconds.
 */
#include <fcntl.h>
#include <unistd.h>

#include "code/binary/locate.h"
#include "code/languages/language.h"
#include "code/languages/node/names.h"
#include "code/languages/node/step.h"
#include "common/wire/node.h"

struct node {
    struct file_place map;
    struct v8_stepper *stepper;
};

static void *open_runtime(const struct script_runtime *runtime)
{
    uint64_t started;
    g_autofree char *path = locate_perf_map(runtime->pid, &started);
    struct node node = {locate_place(runtime->pid, path), v8_stepper_create(runtime->pid)};
    return g_memdup2(&node, sizeof node);
}

static void close_runtime(void *state)
{
    struct node *node = state;
    struct stat status;
    if (fstatat(node->map.directory, node->map.path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        status.st_mode == OWN_PERF_MAP_MODE)
        unlinkat(node->map.directory, node->map.path, 0);
    file_place_release(&node->map);
    v8_stepper_destroy(node->stepper);
    g_free(node);
}

static void prepare(struct script_runtime *runtime, struct walk *walk)
{
    if (walk->snapshot->architecture != ARCHITECTURE_X86_64)
        return;
    walk->own_step = v8_step;
    walk->own_context = ((struct node *)runtime->state)->stepper;
}

static void add_frames(const struct script_runtime *runtime, struct added_frames *added)
{
    for (size_t host = 0; host < added->host_count; host++) {
        const char *name = added->hosts[host].jit_name;
        struct script_function *function = name ? v8_function(runtime->commons, name) : NULL;
        if (function)
            added_frames_put(added, (struct added_frame){frame_of_script(function, function->line),
                                                         host, .replaces_host = true});
    }
}

const struct language node_language = {
    .symbol = NODE_SYMBOL,
    .open = open_runtime,
    .close = close_runtime,
    .prepare = prepare,
    .add_frames = add_frames,
};
