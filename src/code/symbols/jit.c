/* Code made at run time, by what its process wrote into a perf map or a jitdump. */
#include "code/symbols/sources.h"

static void answer_from(struct query *query, size_t index, const GPtrArray *entries)
{
    struct answer *answer = &query->answers[index];
    answer->function.start = answer->function.end = jit_unmarked(query->addresses[index]);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < entries->len; i++) {
        struct jit_entry *entry = entries->pdata[i];
        g_ptr_array_add(names, entry->name);
        answer->function = entry->range;
    }
    answer->name = query_one_of(query, names);
}

char *name_jit_code(struct query *query, const struct module_identity *module,
                    const struct binary *held)
{
    struct jit_file *file = held ? held->jit : jit_file_open(module, 0);
    enum jit_file_state state = jit_file_update(file);
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    for (size_t i = 0; i < query->count; i++) {
        jit_file_find(file, query->addresses[i], entries);
        answer_from(query, i, entries);
    }
    if (!held)
        jit_file_close(file);

    static const char *const problems[] = {
        [JIT_FILE_MISSING] = "is missing, empty or unreadable",
        [JIT_FILE_STALE] = "is left over from an earlier process",
        [JIT_FILE_TOO_LARGE] = "has grown too large to follow",
    };
    return state == JIT_FILE_READ ? NULL
                                  : g_strdup_printf("no names for code made at run time: %s %s",
                                                    module->path, problems[state]);
}
