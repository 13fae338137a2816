#include "read/history_decoder/stacks.h"

#include <stdio.h>
#include <string.h>

#include "read/history_decoder/modules.h"
#include "read/profile/scripts.h"

#define MOST_CATEGORIES 255
#define MOST_INLINED_CALLS 256
#define FRAME_GIL_HOLDER "[held by thread %d]"

struct chunk_frame {
    struct frame_span span;
    bool is_kernel;
    struct frame_span site; /* of a label; empty for any other frame */
    struct gil_wait gil;
};

struct chunk_node {
    uint32_t parent, frame;
    uint32_t stacks[2]; /* whole and truncated, once they are in the profile */
};

struct past_stacks {
    struct past *past;
    struct past_modules modules;
    GPtrArray *chunk_modules;
    GArray *chunk_frames, *chunk_nodes;
    GArray *path; /* nodes on their way into the profile */
    uint32_t state_frames[ACTIVITY_COUNT], kernel_frame, no_stack_frame, truncated_frame;
};

uint32_t category_from_program(struct profile *profile, const char *name, const char *color)
{
    static const char *const colors[] = {"purple", "green",    "orange",  "yellow", "lightblue",
                                         "blue",   "brown",    "magenta", "red",    "lightred",
                                         "grey",   "darkgrey", NULL};
    FOR_EACH(const struct profile_category, known, profile->categories) {
        if (known->name == name)
            return known - profile_category_at(profile, 0);
    }
    if (profile->categories->len >= MOST_CATEGORIES)
        return CATEGORY_OTHER;
    return profile_add_category(profile, name,
                                color && g_strv_contains(colors, color) ? color : NULL);
}

struct past_stacks *past_stacks_create(struct past *past)
{
    struct profile *profile = past->profile;
    Keeper *keeper = past->keeper;
    struct past_stacks *stacks =
        kept_struct(keeper, struct past_stacks, past, modules_create(keeper),
                    kept_list(keeper, NULL), kept_array(keeper, struct chunk_frame),
                    kept_array(keeper, struct chunk_node), kept_array(keeper, uint32_t));
    uint32_t *states = stacks->state_frames;
    states[ACTIVITY_BLOCKED] = profile_add_named_frame(profile, FRAME_BLOCKED, CATEGORY_IDLE);
    states[ACTIVITY_STARVED] = profile_add_named_frame(profile, FRAME_STARVED, CATEGORY_STARVED);
    states[ACTIVITY_THROTTLED] =
        profile_add_named_frame(profile, FRAME_THROTTLED, CATEGORY_THROTTLED);
    states[ACTIVITY_STOPPED] = profile_add_named_frame(profile, FRAME_STOPPED, CATEGORY_STOPPED);
    states[ACTIVITY_UNKNOWN] = profile_add_named_frame(profile, FRAME_UNKNOWN, CATEGORY_OTHER);
    stacks->kernel_frame = profile_add_named_frame(profile, FRAME_KERNEL, CATEGORY_KERNEL);
    stacks->no_stack_frame = profile_add_named_frame(profile, FRAME_NO_STACK, CATEGORY_OTHER);
    stacks->truncated_frame = profile_add_named_frame(profile, FRAME_TRUNCATED, CATEGORY_OTHER);
    return stacks;
}

static void read_module(struct past_stacks *stacks, const struct entry_module *entry)
{
    const struct chunk_string *path = past_bytes(stacks->past, entry->path);
    const struct chunk_string *build_id = past_bytes(stacks->past, entry->build_id);
    struct module_identity identity = {entry->header.detail, path ? path->bytes : "",
                                       build_id ? build_id->bytes : "", entry->stamp};
    g_ptr_array_add(stacks->chunk_modules,
                    identity.kind <= MODULE_JIT ? modules_find(&stacks->modules, &identity) : NULL);
}

static struct past_module *module_of(const struct past_stacks *stacks,
                                     const struct entry_frame *entry)
{
    bool is_defined = entry->module && entry->module <= stacks->chunk_modules->len;
    return is_defined ? stacks->chunk_modules->pdata[entry->module - 1] : NULL;
}

void stacks_survey(struct past_stacks *stacks, const struct entry_header *entry)
{
    const struct entry_frame *frame = (const void *)entry;
    if (entry->type == ENTRY_CHUNK)
        g_ptr_array_set_size(stacks->chunk_modules, 0);
    else if (entry->type == ENTRY_MODULE)
        read_module(stacks, (const void *)entry);
    else if (entry->type == ENTRY_FRAME && module_of(stacks, frame))
        past_module_want(module_of(stacks, frame), frame->address);
}

void stacks_symbolize(struct past_stacks *stacks)
{
    modules_symbolize(&stacks->modules, stacks->past);
}

static void define_frame(struct past_stacks *stacks, uint32_t number, uint32_t site)
{
    struct chunk_frame frame = {{stacks->modules.frames->len, 1}};
    if (site && site <= stacks->chunk_frames->len)
        frame.site = g_array_index(stacks->chunk_frames, struct chunk_frame, site - 1).span;
    g_array_append_val(stacks->modules.frames, number);
    g_array_append_val(stacks->chunk_frames, frame);
}

static void define_named_frame(struct past_stacks *stacks, const char *name, uint32_t category,
                               uint32_t site)
{
    define_frame(stacks, profile_add_named_frame(stacks->past->profile, name, category), site);
}

static struct gil_wait read_remark(const char *remark, uint32_t line)
{
    int32_t holder = g_str_equal(remark, REMARK_GIL_HOLDER) ? line : 0;
    sscanf(remark, FRAME_GIL_HOLDER, &holder); /* as journals 1 and 2 have it */
    return (struct gil_wait){holder || g_str_equal(remark, REMARK_GIL), holder};
}

static void read_script(struct past_stacks *stacks, const struct entry_script *entry)
{
    const struct past *past = stacks->past;
    struct script_function function = {.language = entry->header.detail,
                                       .line = entry->first_line,
                                       .name = past_string(past, entry->name) ?: "",
                                       .file = past_string(past, entry->file)};
    struct gil_wait gil =
        function.file ? (struct gil_wait){0} : read_remark(function.name, entry->line);
    g_autofree char *name = gil.holder ? g_strdup_printf(FRAME_GIL_HOLDER, gil.holder) : NULL;
    function.name = name ?: function.name;
    define_frame(stacks, profile_add_script_frame(past->profile, &function, name ? 0 : entry->line),
                 0);
    g_array_index(stacks->chunk_frames, struct chunk_frame, stacks->chunk_frames->len - 1).gil =
        gil;
}

static void read_frame(struct past_stacks *stacks, const struct entry_frame *entry)
{
    const struct past_module *module = module_of(stacks, entry);
    if (!module) {
        define_named_frame(stacks, "[unmapped code]", CATEGORY_OTHER, 0);
        return;
    }
    struct chunk_frame frame = {past_module_frames(module, entry->address),
                                past_module_is_kernel(module)};
    g_array_append_val(stacks->chunk_frames, frame);
}

static void read_label(struct past_stacks *stacks, const struct entry_label *entry)
{
    const struct past *past = stacks->past;
    const char *name = past_string(past, entry->name);
    const char *category = past_string(past, entry->category);
    /* Brackets are for Setae's own frames: a label must not pass for a state. */
    g_autofree char *quoted = name && *name == '[' ? g_strconcat("\"", name, "\"", NULL) : NULL;
    define_named_frame(
        stacks, quoted ? quoted : name,
        category ? category_from_program(past->profile, category, past_string(past, entry->color))
                 : CATEGORY_LABEL,
        entry->site);
}

static void read_node(struct past_stacks *stacks, const struct entry_node *entry)
{
    struct chunk_node node = {entry->parent, entry->frame, {PROFILE_NONE, PROFILE_NONE}};
    if (node.parent > stacks->chunk_nodes->len)
        node.parent = 0;
    if (node.frame == 0 || node.frame > stacks->chunk_frames->len)
        node.frame = 1;
    g_array_append_val(stacks->chunk_nodes, node);
}

void stacks_read(struct past_stacks *stacks, const struct entry_header *entry)
{
    switch (entry->type) {
    case ENTRY_CHUNK:
        g_ptr_array_set_size(stacks->chunk_modules, 0);
        g_array_set_size(stacks->chunk_frames, 0);
        g_array_set_size(stacks->chunk_nodes, 0);
        break;
    case ENTRY_MODULE:
        read_module(stacks, (const void *)entry);
        break;
    case ENTRY_FRAME:
        read_frame(stacks, (const void *)entry);
        break;
    case ENTRY_LABEL:
        read_label(stacks, (const void *)entry);
        break;
    case ENTRY_SCRIPT:
        read_script(stacks, (const void *)entry);
        break;
    case ENTRY_NODE:
        if (stacks->chunk_frames->len)
            read_node(stacks, (const void *)entry);
        break;
    default:
        break;
    }
}

static struct chunk_node *node_at(const struct past_stacks *stacks, uint32_t number)
{
    return &g_array_index(stacks->chunk_nodes, struct chunk_node, number - 1);
}

static const struct chunk_frame *frame_of(const struct past_stacks *stacks, uint32_t node)
{
    return &g_array_index(stacks->chunk_frames, struct chunk_frame,
                          node_at(stacks, node)->frame - 1);
}

static bool is_kernel(const struct past_stacks *stacks, uint32_t node)
{
    return node && frame_of(stacks, node)->is_kernel;
}

static uint32_t push(const struct past_stacks *stacks, uint32_t stack, uint32_t frame)
{
    return profile_add_stack(stacks->past->profile, stack, frame);
}

static uint32_t frame_in(const struct past_stacks *stacks, struct frame_span span, uint32_t depth)
{
    return g_array_index(stacks->modules.frames, uint32_t, span.first + depth);
}

/* A label goes above the inlined calls of its frame that began within its scope. */
static uint32_t push_label(const struct past_stacks *stacks, uint32_t stack,
                           const struct chunk_frame *label)
{
    const struct profile *profile = stacks->past->profile;
    uint32_t inlined[MOST_INLINED_CALLS];
    size_t count = 0, shared = 0;
    for (; count < G_N_ELEMENTS(inlined) && profile_leaf_frame(profile, stack)->inline_depth;
         stack = profile_stack_at(profile, stack)->parent)
        inlined[count++] = profile_stack_at(profile, stack)->frame;

    for (; shared < count; shared++) {
        uint32_t call = inlined[count - 1 - shared];
        const struct profile_frame *frame = profile_frame_at(profile, call);
        if (frame->inline_depth >= label->site.count ||
            profile_frame_at(profile, frame_in(stacks, label->site, frame->inline_depth))
                    ->function != frame->function)
            break;
        stack = push(stacks, stack, call);
    }
    stack = push(stacks, stack, frame_in(stacks, label->span, 0));
    for (size_t i = count - shared; i-- > 0;)
        stack = push(stacks, stack, inlined[i]);
    return stack;
}

static bool is_runtimes_own(const struct profile *profile, uint32_t frame)
{
    uint32_t function = profile_frame_at(profile, frame)->function;
    return g_str_has_prefix(profile_library_name(profile, function) ?: "", "libsetae") &&
           !g_str_has_prefix(profile_function_at(profile, function)->name, "setae_");
}

static bool ends_in_runtime(const struct profile *profile, uint32_t stack)
{
    return stack != PROFILE_NONE &&
           profile_leaf_frame(profile, stack)->category == CATEGORY_PROFILER;
}

/* The runtime's inner functions, and the kernel's that they call, are one frame. */
static uint32_t push_code(const struct past_stacks *stacks, uint32_t stack, uint32_t frame)
{
    struct profile *profile = stacks->past->profile;
    if (!is_runtimes_own(profile, frame))
        return push(stacks, stack, frame);
    return ends_in_runtime(profile, stack)
               ? stack
               : push(stacks, stack,
                      profile_add_named_frame(profile, FRAME_SETAE, CATEGORY_PROFILER));
}

static uint32_t add_node(const struct past_stacks *stacks, uint32_t number, bool is_truncated)
{
    uint32_t parent = node_at(stacks, number)->parent, stack = PROFILE_NONE;
    const struct chunk_frame *frame = frame_of(stacks, number);
    if (parent)
        stack = node_at(stacks, parent)->stacks[is_truncated];
    else if (frame->is_kernel || is_truncated)
        stack = push(stacks, stack,
                     frame->is_kernel ? stacks->no_stack_frame : stacks->truncated_frame);
    if (frame->is_kernel && ends_in_runtime(stacks->past->profile, stack))
        return stack;
    if (frame->is_kernel && !is_kernel(stacks, parent))
        stack = push(stacks, stack, stacks->kernel_frame);
    if (parent && frame->site.count)
        return push_label(stacks, stack, frame);
    for (uint32_t i = 0; i < frame->span.count; i++)
        stack = push_code(stacks, stack, frame_in(stacks, frame->span, i));
    return stack;
}

/* Only the nodes that are used reach the profile, so a thread that is left out leaves no trace. */
static uint32_t stack_of(struct past_stacks *stacks, uint32_t node, bool is_truncated)
{
    g_array_set_size(stacks->path, 0);
    for (uint32_t at = node; at && node_at(stacks, at)->stacks[is_truncated] == PROFILE_NONE;
         at = node_at(stacks, at)->parent)
        g_array_append_val(stacks->path, at);
    for (unsigned i = stacks->path->len; i-- > 0;) {
        uint32_t at = g_array_index(stacks->path, uint32_t, i);
        node_at(stacks, at)->stacks[is_truncated] = add_node(stacks, at, is_truncated);
    }
    return node_at(stacks, node)->stacks[is_truncated];
}

static uint32_t with_state(const struct past_stacks *stacks, uint32_t stack, enum activity activity)
{
    return activity == ACTIVITY_RUNNING ? stack
                                        : push(stacks, stack, stacks->state_frames[activity]);
}

uint32_t stacks_absent(struct past_stacks *stacks, const char *reason, enum activity activity)
{
    g_autofree char *name = reason ? g_strconcat("[", reason, "]", NULL) : NULL;
    uint32_t frame = name ? profile_add_named_frame(stacks->past->profile, name, CATEGORY_OTHER)
                          : stacks->kernel_frame;
    return with_state(
        stacks, push(stacks, push(stacks, PROFILE_NONE, stacks->no_stack_frame), frame), activity);
}

uint32_t stacks_resolve(struct past_stacks *stacks, uint32_t node, unsigned flags,
                        enum activity activity)
{
    if (flags & STACK_ABSENT)
        return stacks_absent(stacks, past_string(stacks->past, node), activity);
    if (node > stacks->chunk_nodes->len)
        node = 0;
    /* A stack that is borrowed from a sample says where the thread was, but not in the kernel. */
    while (activity != ACTIVITY_RUNNING && is_kernel(stacks, node))
        node = node_at(stacks, node)->parent;
    if (!node)
        return stacks_absent(stacks, flags & STACK_IN_KERNEL ? NULL : "unreadable", activity);

    uint32_t stack = stack_of(stacks, node, flags & STACK_TRUNCATED);
    if (activity == ACTIVITY_RUNNING && flags & STACK_IN_KERNEL && !is_kernel(stacks, node))
        stack = push(stacks, stack, stacks->kernel_frame);
    stack = with_state(stacks, stack, activity);
    return flags & STACK_ESTIMATED ? profile_add_estimate(stacks->past->profile, stack) : stack;
}

struct gil_wait stacks_gil_wait(const struct past_stacks *stacks, uint32_t node, unsigned flags)
{
    if (flags & STACK_ABSENT || node > stacks->chunk_nodes->len)
        node = 0;
    while (is_kernel(stacks, node))
        node = node_at(stacks, node)->parent;
    return node ? frame_of(stacks, node)->gil : (struct gil_wait){0};
}

const char *stacks_symbol(const struct past_stacks *stacks, uint32_t number)
{
    if (number == 0 || number > stacks->chunk_frames->len)
        return NULL;
    const struct profile *profile = stacks->past->profile;
    struct frame_span span =
        g_array_index(stacks->chunk_frames, struct chunk_frame, number - 1).span;
    uint32_t function = profile_frame_at(profile, frame_in(stacks, span, 0))->function;
    const char *name = profile_function_at(profile, function)->name;
    return *name == '[' || strstr(name, "+0x") ? NULL : name;
}
