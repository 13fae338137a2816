/* Lets a test unwind and name its own stack, as the recorder would from outside. */
#pragma once

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "code/symbols/symbolizer.h"
#include "code/unwind/unwinder.h"
#include "common/base/clock.h"

struct own_process {
    struct binary_store *binaries;
    struct unwinder *unwinder;
};

/* `path` is a file in the format of /proc/PID/maps. */
static inline void map_from_file(struct unwinder *unwinder, int32_t pid, const char *path)
{
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", 6);
        struct event_mapping mapping = {
            .start = strtoull(fields[0], NULL, 16),
            .end = strtoull(strchr(fields[0], '-') + 1, NULL, 16),
            .file_offset = strtoull(fields[2], NULL, 16),
            .inode = strtoull(fields[4], NULL, 10),
            .path = fields[5] ? g_strchug(fields[5]) : "",
        };
        if (fields[1][2] == 'x')
            unwinder_map(unwinder, pid, clock_now(), &mapping);
    }
}

static inline void own_process_read_maps(const struct own_process *process)
{
    map_from_file(process->unwinder, getpid(), "/proc/self/maps");
}

static inline struct own_process own_process_open(void)
{
    struct own_process process = {binary_store_create()};
    process.unwinder = unwinder_create(process.binaries);
    own_process_read_maps(&process);
    return process;
}

static inline void own_process_close(struct own_process *process)
{
    unwinder_destroy(process->unwinder);
    binary_store_destroy(process->binaries);
}

static inline void append_functions(void *text, size_t index G_GNUC_UNUSED,
                                    const struct symbol *symbol)
{
    for (size_t i = 0; i < symbol->position_count; i++)
        g_string_append_printf(text, "%s;", symbol->positions[i].function);
}

/* As in "_start;main;leaf;", with "[truncated];" in front if it is. */
static inline char *stack_to_text(struct binary_store *binaries, const struct stack *stack)
{
    GString *text = g_string_new(stack->truncated ? "[truncated];" : "");
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = &stack->frames[i];
        const struct module_identity *module = binary_store_identity(binaries, frame->module);
        if (module)
            g_free(symbolize_module(binaries, module, &frame->address, 1, append_functions, text));
        else
            g_string_append(text, "?;");
    }
    return g_string_free(text, false);
}
