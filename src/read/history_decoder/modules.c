#include "read/history_decoder/modules.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/keys.h"
#include "read/history_decoder/description.h"

#define MOST_WARNINGS 5

struct past_module {
    struct module_identity identity;
    GHashTable *spans; /* by address */
};

struct past_modules modules_create(Keeper *keeper)
{
    return (struct past_modules){kept_table(keeper, g_str_hash, g_str_equal, g_free, NULL),
                                 kept_list(keeper, NULL), kept_array(keeper, uint32_t), keeper};
}

struct past_module *modules_find(struct past_modules *modules,
                                 const struct module_identity *identity)
{
    g_autofree char *key = g_strdup_printf("%d %" PRIu64 " %s %s", identity->kind, identity->stamp,
                                           identity->build_id, identity->path);
    struct past_module *module = g_hash_table_lookup(modules->by_identity, key);
    if (module)
        return module;
    Keeper *keeper = modules->keeper;
    module = kept_struct(keeper, struct past_module, *identity,
                         kept_table(keeper, key_hash, NULL, NULL, NULL));
    module->identity.path = keep(keeper, g_strdup(identity->path), g_free);
    module->identity.build_id = keep(keeper, g_strdup(identity->build_id), g_free);
    g_hash_table_insert(modules->by_identity, g_steal_pointer(&key), module);
    g_ptr_array_add(modules->list, module);
    return module;
}

void past_module_want(struct past_module *module, uint64_t address)
{
    g_hash_table_insert(module->spans, (void *)address, NULL);
}

bool past_module_is_kernel(const struct past_module *module)
{
    return module->identity.kind == MODULE_KERNEL;
}

struct frame_span past_module_frames(const struct past_module *module, uint64_t address)
{
    uint64_t packed = (uint64_t)g_hash_table_lookup(module->spans, (void *)address);
    return (struct frame_span){packed >> 32, (uint32_t)packed};
}

void add_symbol_frames(struct profile *profile, const struct symbol *symbol, uint32_t library,
                       struct profile_frame like, GArray *frames)
{
    if (like.address != PROFILE_NO_ADDRESS) {
        like.symbol_name = symbol->positions[0].function;
        like.symbol_address = symbol->function_start;
        like.symbol_size = symbol->function_size;
    }
    for (like.inline_depth = 0; like.inline_depth < symbol->position_count; like.inline_depth++) {
        const struct source_position *position = &symbol->positions[like.inline_depth];
        struct profile_function function = {position->function,
                                            position->function_file ?: position->file, library,
                                            position->function_line};
        like.function = profile_add_function(profile, &function);
        /* A function has one file in the viewer, and a line of another would mislead. */
        like.line = g_strcmp0(function.file, position->file) == 0 ? position->line : 0;
        g_array_append_vals(frames, &(uint32_t){profile_add_frame(profile, &like)}, 1);
    }
}

struct naming {
    const struct past *past;
    struct profile *profile;
    GArray *frames;
    struct past_module *module;
    const uint64_t *addresses;
    uint32_t library, category;
    bool keeps_addresses;
};

static void add_frames(void *context, size_t index, const struct symbol *symbol)
{
    struct naming *naming = context;
    uint64_t address = naming->addresses[index];
    g_hash_table_insert(naming->module->spans, (void *)address,
                        key_from_pair(naming->frames->len, symbol->position_count));
    struct profile_frame like = {.category = naming->category,
                                 .address = naming->keeps_addresses ? address : PROFILE_NO_ADDRESS};
    g_autofree struct source_position *positions =
        g_memdup2(symbol->positions, symbol->position_count * sizeof *positions);
    for (struct source_position *at = positions; at < positions + symbol->position_count; at++) {
        at->file = past_intern(naming->past, TEXT_MASKED, at->file);
        at->function_file = past_intern(naming->past, TEXT_MASKED, at->function_file);
        if (naming->category == CATEGORY_JIT) /* only that can be named after the program's data */
            at->function = past_intern(naming->past, TEXT_NAME, at->function);
    }
    struct symbol masked = *symbol;
    masked.positions = positions;
    add_symbol_frames(naming->profile, &masked, naming->library, like, naming->frames);
}

static void add_library(struct naming *naming, const char *architecture)
{
    const struct module_identity *identity = &naming->module->identity;
    const char *path = past_intern(naming->past, TEXT_MASKED, identity->path);
    g_autofree char *name = g_path_get_basename(path);
    struct profile_library library = {name, path, identity->build_id, architecture};
    /* Absolute addresses fit no field of the viewer, and the kernel's are not to be shared. */
    naming->keeps_addresses = identity->kind == MODULE_FILE || identity->kind == MODULE_VDSO;
    if (identity->kind == MODULE_KERNEL) {
        naming->category = CATEGORY_KERNEL;
        library = (struct profile_library){"kernel", "[kernel]", "", architecture};
    } else if (identity->kind == MODULE_JIT) {
        naming->category = CATEGORY_JIT;
        library = (struct profile_library){JIT_LIBRARY, "[jit]", "", architecture};
    } else {
        bool is_shared =
            identity->kind == MODULE_VDSO || g_str_has_suffix(name, ".so") || strstr(name, ".so.");
        naming->category = is_shared ? CATEGORY_LIBRARY : CATEGORY_PROGRAM;
    }
    naming->library = profile_add_library(naming->profile, &library);
}

DEFINE_ORDER(compare_addresses, uint64_t, COMPARE(*a, *b))

void modules_symbolize(struct past_modules *modules, struct past *past)
{
    const struct replay_input *input = past->input;
    g_autofree char *architecture =
        g_key_file_get_string(input->description, DESCRIPTION_GROUP, KEY_ARCHITECTURE, NULL);
    unsigned warnings = 0;
    for (unsigned i = 0; i < modules->list->len; i++) {
        struct past_module *module = modules->list->pdata[i];
        unsigned count;
        g_autofree uint64_t *addresses =
            (void *)g_hash_table_get_keys_as_array(module->spans, &count);
        qsort(addresses, count, sizeof *addresses, compare_addresses);

        struct naming naming = {past, past->profile, modules->frames, module, addresses};
        add_library(&naming, architecture);
        struct module_identity real = module->identity;
        real.path = secrets_real_path(input->secrets, real.path);
        g_autofree char *complaint =
            symbolize_module(input->binaries, &real, addresses, count, add_frames, &naming);
        const char *problem = past_intern(past, TEXT_MASKED, complaint);
        if (problem) {
            profile_add_fact(past->profile, SECTION_MISSING_NAMES,
                             past_intern(past, TEXT_MASKED, real.path), "%s", problem);
            if (warnings++ < MOST_WARNINGS)
                say("%s", problem);
        }
        if (input->progress)
            input->progress(input->context, (i + 1.0) / modules->list->len);
    }
    if (warnings > MOST_WARNINGS)
        say("%u more files lack names: the profile's information panel lists them",
            warnings - MOST_WARNINGS);
}
