#include "code/symbols/symbolizer.h"

#include "code/symbols/sources.h"

static char *name_module(struct query *query, const struct binary_store *binaries,
                         const struct module_identity *module)
{
    const struct binary *held = binaries ? binary_store_find(binaries, module) : NULL;
    switch (module->kind) {
    case MODULE_KERNEL:
        return name_kernel(query, module);
    case MODULE_JIT:
        return name_jit_code(query, module, held);
    default:
        return name_file(query, module, held);
    }
}

/* `shift` is what the query's addresses have had added to the caller's. */
static void deliver(struct query *query, size_t index, uint64_t shift, const char *module_name,
                    symbol_callback *callback, void *context)
{
    struct answer *answer = &query->answers[index];
    struct symbol symbol = {
        .function_start = (answer->function.start ?: query->addresses[index]) - shift,
        .function_size = answer->function.end - answer->function.start,
    };
    g_autofree char *made_up = answer->name ? NULL
                                            : g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x",
                                                              module_name, symbol.function_start);

    struct source_position only = {0}, *positions = &only;
    size_t count = 1;
    /* The lines and inlined calls of folded code are those of whichever function was kept. */
    if (answer->positions && !answer->is_folded) {
        positions = &g_array_index(answer->positions, struct source_position, 0);
        /* An inlined call without a name is left to its caller, with all that is inlined in it. */
        while (count < answer->positions->len && positions[count].function)
            count++;
    }
    positions[0].function = answer->name ?: made_up;
    symbol.positions = positions;
    symbol.position_count = count;
    callback(context, index, &symbol);
}

char *symbolize_module(struct binary_store *binaries, const struct module_identity *module,
                       const uint64_t *addresses, size_t count, symbol_callback *callback,
                       void *context)
{
    if (count == 0)
        return NULL;
    struct query query;
    query_init(&query, addresses, count);
    char *problem = name_module(&query, binaries, module);
    g_autofree char *module_name =
        module->kind == MODULE_JIT ? g_strdup("[jit]") : g_path_get_basename(module->path);
    for (size_t i = 0; i < count; i++)
        deliver(&query, i, query.addresses[i] - addresses[i], module_name, callback, context);
    query_deinit(&query);
    return problem;
}
