#include "read/open/local_symbols.h"

#include <string.h>

#include "read/history_decoder/modules.h"

struct naming {
    struct profile *profile;
    struct frame_span *expansions; /* by old frame, in `expanded`; a count of 0 keeps it */
    GArray *expanded;              /* uint32_t */
    /* The library being named: its frames by address, and where each address's frames start. */
    uint32_t library;
    const GArray *frames;
    size_t *starts;
};

static bool is_bare_address(const struct profile *profile, const struct profile_frame *frame)
{
    const struct profile_function *function = profile_function_at(profile, frame->function);
    return frame->address != PROFILE_NO_ADDRESS && function->library != PROFILE_NONE &&
           !frame->symbol_name &&
           (g_str_has_prefix(function->name, "0x") || strstr(function->name, "+0x"));
}

static void on_symbol(void *context, size_t index, const struct symbol *symbol)
{
    struct naming *naming = context;
    for (size_t i = naming->starts[index]; i < naming->starts[index + 1]; i++) {
        uint32_t old = g_array_index(naming->frames, uint32_t, i);
        naming->expansions[old] =
            (struct frame_span){naming->expanded->len, symbol->position_count};
        add_symbol_frames(naming->profile, symbol, naming->library,
                          *profile_frame_at(naming->profile, old), naming->expanded);
    }
}

static int compare_addresses(const void *left, const void *right, void *profile)
{
    uint64_t a = profile_frame_at((struct profile *)profile, *(const uint32_t *)left)->address;
    uint64_t b = profile_frame_at((struct profile *)profile, *(const uint32_t *)right)->address;
    return COMPARE(a, b);
}

/* A sandboxed process may not know a library's path, while its parent does. */
static uint32_t best_known_library(const struct profile *profile, uint32_t index)
{
    const struct profile_library *library = profile_library_at(profile, index);
    for (uint32_t i = 0; !library->path && library->build_id && i < profile->libraries->len; i++) {
        const struct profile_library *other = profile_library_at(profile, i);
        if (other->path && other->build_id == library->build_id)
            return i;
    }
    return index;
}

/* Returns false if this machine has no file with the library's build id. */
static bool name_library(struct naming *naming, uint32_t index, GArray *frames)
{
    naming->library = best_known_library(naming->profile, index);
    const struct profile_library *library = profile_library_at(naming->profile, naming->library);
    if (!library->path || !library->build_id)
        return false;

    g_array_sort_with_data(frames, compare_addresses, naming->profile);
    g_autofree uint64_t *addresses = g_new(uint64_t, frames->len);
    g_autofree size_t *starts = g_new(size_t, frames->len + 1);
    size_t count = 0;
    for (size_t i = 0; i < frames->len; i++) {
        uint64_t address =
            profile_frame_at(naming->profile, g_array_index(frames, uint32_t, i))->address;
        if (!count || address != addresses[count - 1]) {
            addresses[count] = address;
            starts[count++] = i;
        }
    }
    starts[count] = frames->len;
    naming->frames = frames;
    naming->starts = starts;
    struct module_identity module = {MODULE_FILE, library->path, library->build_id};
    g_autofree char *problem = symbolize_module(NULL, &module, addresses, count, on_symbol, naming);
    return !problem;
}

static void replace_stacks(struct naming *naming)
{
    struct profile *profile = naming->profile;
    uint32_t count = profile->stacks->len;
    g_autofree uint32_t *replacements = g_new(uint32_t, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        struct profile_stack old = *profile_stack_at(profile, i);
        struct frame_span expansion = naming->expansions[old.frame];
        uint32_t stack = old.parent == PROFILE_NONE ? PROFILE_NONE : replacements[old.parent];
        if (!expansion.count)
            stack = profile_add_stack(profile, stack, old.frame);
        for (uint32_t depth = 0; depth < expansion.count; depth++)
            stack = profile_add_stack(
                profile, stack, g_array_index(naming->expanded, uint32_t, expansion.first + depth));
        replacements[i] = stack;
    }
    FOR_EACH(struct profile_thread, thread, profile->threads) {
        FOR_EACH(struct profile_sample, sample, thread->samples)
            sample->stack = replacements[sample->stack];
    }
    FOR_EACH(struct profile_cause, cause, profile->causes)
        cause->stack = cause->stack == PROFILE_NONE ? PROFILE_NONE : replacements[cause->stack];
}

/* For each library, NULL or an array of its frames that have no name. */
static GArray **find_bare_frames(const struct profile *profile)
{
    GArray **frames = g_new0(GArray *, profile->libraries->len + 1);
    for (uint32_t i = 0; i < profile->frames->len; i++) {
        const struct profile_frame *frame = profile_frame_at(profile, i);
        if (!is_bare_address(profile, frame))
            continue;
        GArray **list = &frames[profile_function_at(profile, frame->function)->library];
        if (!*list)
            *list = array_of(uint32_t);
        g_array_append_val(*list, i);
    }
    return frames;
}

/* Replaces the note that an earlier reading left, perhaps on another machine. */
static void note_missing_files(struct profile *profile, const char *names)
{
    static const char section[] = "Symbols", label[] = "No local file";
    for (size_t i = profile->facts->len; i-- > 0;) {
        if (g_str_equal(g_array_index(profile->facts, struct profile_fact, i).label, label))
            g_array_remove_index(profile->facts, i);
    }
    if (*names)
        profile_add_fact(profile, section, label, "none has the build id of %s", names);
}

bool add_local_symbols(struct profile *profile)
{
    if (profile->meta.has_states)
        return false;
    g_autofree struct frame_span *expansions = g_new0(struct frame_span, profile->frames->len + 1);
    g_autoptr(GArray) expanded = array_of(uint32_t);
    struct naming naming = {profile, expansions, expanded};
    g_autofree GArray **frames = find_bare_frames(profile);
    g_autoptr(GString) missing = g_string_new(NULL);
    for (uint32_t i = 0; i < profile->libraries->len; i++) {
        if (!frames[i])
            continue;
        if (!name_library(&naming, i, frames[i]))
            g_string_append_printf(missing, "%s%s", missing->len ? ", " : "",
                                   profile_library_at(profile, naming.library)->name);
        g_array_unref(frames[i]);
    }
    note_missing_files(profile, missing->str);
    if (expanded->len)
        replace_stacks(&naming);
    return expanded->len;
}
