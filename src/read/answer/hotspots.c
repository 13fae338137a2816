#include "read/answer/hotspots.h"

#include "read/answer/script_sites.h"
#include <string.h>

#include "read/profile/row_index.h"

/* A large table is walked out of order, so rows are fetched this many steps early. */
#define LOOKAHEAD 16

bool is_pseudo_function(const struct profile *profile, uint32_t function)
{
    const struct profile_function *entry = profile_function_at(profile, function);
    return entry->library == PROFILE_NONE && entry->name[0] == '[' &&
           g_str_has_suffix(entry->name, "]");
}

static uint32_t parent_of(const struct profile *profile, uint32_t stack)
{
    return profile_stack_at(profile, stack)->parent;
}

static uint32_t function_of(const struct profile *profile, uint32_t stack)
{
    return profile_leaf_frame(profile, stack)->function;
}

/* Firefox's files have their own conventions, and its engine is what is being profiled. */
static uint32_t skip_runtime(const struct profile *profile, uint32_t stack)
{
    return profile->meta.has_states ? script_behind(profile, stack) : stack;
}

/* The innermost real code. For a stack without any, the frame that says why. */
static uint32_t innermost_code(const struct profile *profile, uint32_t stack)
{
    for (uint32_t at = stack; at != PROFILE_NONE; at = parent_of(profile, at)) {
        if (!is_pseudo_function(profile, function_of(profile, at)))
            return skip_runtime(profile, at);
    }
    bool has_state_leaf = profile_stack_state(profile, stack) != STATE_RUNNING;
    return has_state_leaf && parent_of(profile, stack) != PROFILE_NONE ? parent_of(profile, stack)
                                                                       : stack;
}

/* Leaves out the kernel's own frames: every wait ends in its scheduler. */
uint32_t innermost_user_code(const struct profile *profile, uint32_t stack)
{
    uint32_t code = innermost_code(profile, stack), at = code;
    while (at != PROFILE_NONE && profile_leaf_frame(profile, at)->category == CATEGORY_KERNEL)
        at = parent_of(profile, at);
    return at == PROFILE_NONE || at == code ? code : skip_runtime(profile, at);
}

/* Returns which stacks are running. */
static bool *add_self_times(const struct profile *profile, const double *weights,
                            struct function_times *times)
{
    bool *is_running = g_new0(bool, profile->stacks->len + 1);
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        double weight = weights[stack];
        if (weight == 0)
            continue;
        is_running[stack] = profile_apparent_state(profile, stack) == STATE_RUNNING;
        times[function_of(profile, stack)].wall.self += weight;
        if (is_running[stack])
            times[function_of(profile, innermost_code(profile, stack))].running.self += weight;
        else
            times[function_of(profile, innermost_user_code(profile, stack))].waiting.self += weight;
    }
    return is_running;
}

/* Every stack, each followed by all that are beneath it. */
static uint32_t *stacks_depth_first(const struct profile *profile)
{
    uint32_t count = profile->stacks->len, next_root = 0;
    /* First the size of each subtree; then, once it is placed, where its next child goes. */
    g_autofree uint32_t *counts = g_new0(uint32_t, count + 1);
    for (uint32_t stack = count; stack-- > 0;) {
        counts[stack]++;
        if (parent_of(profile, stack) != PROFILE_NONE)
            counts[parent_of(profile, stack)] += counts[stack];
    }
    uint32_t *order = g_new0(uint32_t, count + 2 * LOOKAHEAD);
    for (uint32_t stack = 0; stack < count; stack++) {
        uint32_t parent = parent_of(profile, stack);
        uint32_t *next = parent == PROFILE_NONE ? &next_root : &counts[parent], place = *next;
        *next += counts[stack];
        order[place] = stack;
        counts[stack] = place + 1;
    }
    return order;
}

struct open_call {
    uint32_t stack, function;
    bool is_outermost; /* of its function's calls on this stack */
    double running, waiting;
};

static void close_call(struct open_call *call, struct function_times *times, bool *is_open)
{
    if (call->is_outermost) {
        is_open[call->function] = false;
        times[call->function].running.total += call->running;
        times[call->function].waiting.total += call->waiting;
        times[call->function].wall.total += call->running + call->waiting;
    }
    call[-1].running += call->running;
    call[-1].waiting += call->waiting;
}

static void add_totals(const struct profile *profile, const double *weights, const bool *is_running,
                       struct function_times *times)
{
    g_autofree uint32_t *order = stacks_depth_first(profile);
    g_autofree bool *is_open = g_new0(bool, profile->functions->len + 1);
    g_autofree struct open_call *path = g_new(struct open_call, profile->stacks->len + 1);
    struct open_call *top = path;
    *top = (struct open_call){PROFILE_NONE};
    for (uint32_t i = 0; i < profile->stacks->len; i++) {
        __builtin_prefetch(profile_stack_at(profile, order[i + 2 * LOOKAHEAD]));
        __builtin_prefetch(profile_leaf_frame(profile, order[i + LOOKAHEAD]));
        __builtin_prefetch(&weights[order[i + LOOKAHEAD]]);
        __builtin_prefetch(&is_running[order[i + LOOKAHEAD]]);

        uint32_t stack = order[i], function = function_of(profile, stack);
        while (top > path && top->stack != parent_of(profile, stack))
            close_call(top--, times, is_open);
        double running = is_running[stack] * weights[stack];
        *++top = (struct open_call){stack, function, !is_open[function], running,
                                    weights[stack] - running};
        is_open[function] = true;
    }
    while (top > path)
        close_call(top--, times, is_open);
}

GArray *hotspots_by_function(const struct profile *profile, const double *stack_weights)
{
    size_t count = profile->functions->len;
    GArray *functions = g_array_sized_new(false, true, sizeof(struct function_times), count + 1);
    struct function_times *times = (void *)g_array_set_size(functions, count)->data;
    g_autofree bool *is_running = add_self_times(profile, stack_weights, times);
    add_totals(profile, stack_weights, is_running, times);

    size_t kept = 0;
    for (uint32_t function = 0; function < count; function++) {
        times[function].function = function;
        if (times[function].wall.total != 0)
            times[kept++] = times[function];
    }
    return g_array_set_size(functions, kept);
}

static int compare_figures(const void *left, const void *right, void *offset)
{
    double a = G_STRUCT_MEMBER(double, left, GPOINTER_TO_SIZE(offset));
    double b = G_STRUCT_MEMBER(double, right, GPOINTER_TO_SIZE(offset));
    return (a < b) - (a > b);
}

void hotspots_sort(GArray *functions, size_t offset)
{
    g_array_sort_with_data(functions, compare_figures, GSIZE_TO_POINTER(offset));
}

static bool is_own_code(const struct profile *profile, uint32_t stack)
{
    uint32_t category = profile_leaf_frame(profile, stack)->category;
    return category == CATEGORY_PROGRAM || category == CATEGORY_JIT;
}

/* The frame in which the code at `stack` was entered from another library, or else `stack`. */
static uint32_t library_entry(const struct profile *profile, uint32_t stack)
{
    uint32_t library = profile_leaf_function(profile, stack)->library;
    for (uint32_t at = stack; parent_of(profile, at) != PROFILE_NONE; at = parent_of(profile, at)) {
        uint32_t parent = parent_of(profile, at);
        if (is_pseudo_function(profile, function_of(profile, parent)))
            break;
        if (profile_leaf_function(profile, parent)->library != library)
            return at;
    }
    return stack;
}

static bool has_real_caller(const struct profile *profile, uint32_t stack)
{
    uint32_t parent = parent_of(profile, stack);
    return parent != PROFILE_NONE && !is_pseudo_function(profile, function_of(profile, parent));
}

/* The wrappers of C++ and Rust around a wait, which the compiler often puts in the program itself.
 */
static bool is_standard_library(const struct profile *profile, uint32_t stack)
{
    const char *name = profile_leaf_function(profile, stack)->name;
    return g_str_has_prefix(name, "std::") || g_str_has_prefix(name, "__gthread_");
}

/* Firefox names its waits with labels, which are frames without a library or an address. */
static uint32_t innermost_label(const struct profile *profile, uint32_t stack)
{
    while (stack != PROFILE_NONE &&
           (profile_leaf_function(profile, stack)->library != PROFILE_NONE ||
            g_str_has_prefix(profile_leaf_function(profile, stack)->name, "0x")))
        stack = parent_of(profile, stack);
    return stack;
}

static struct wait_site script_wait_site(const struct profile *profile, struct script_wait wait,
                                         uint32_t code)
{
    if (wait.call == PROFILE_NONE && profile_leaf_function(profile, code)->library != PROFILE_NONE)
        wait.call = library_entry(profile, code);
    return (struct wait_site){.state = STATE_BLOCKED,
                              .caller = function_of(profile, wait.caller),
                              .call = wait.call == PROFILE_NONE ? PROFILE_NONE
                                                                : function_of(profile, wait.call)};
}

struct wait_site hotspots_wait_site(const struct profile *profile, uint32_t stack)
{
    struct wait_site site = {.state = profile_apparent_state(profile, stack),
                             .call = PROFILE_NONE,
                             .origin = PROFILE_NONE};
    uint32_t label = profile->meta.has_states ? PROFILE_NONE : innermost_label(profile, stack);
    if (label != PROFILE_NONE) {
        site.caller = function_of(profile, label);
        return site;
    }
    uint32_t code = innermost_user_code(profile, stack);
    site.caller = function_of(profile, code);
    /* A thread without a CPU may be anywhere; a blocked one has called something. */
    bool is_blocked = site.state == STATE_BLOCKED;
    struct script_wait script = script_wait_at(profile, stack);
    if (!is_blocked && (is_own_code(profile, code) || script.caller != PROFILE_NONE))
        return site;
    if (script.caller != PROFILE_NONE)
        return script_wait_site(profile, script, code);

    uint32_t call = is_own_code(profile, code) ? code : library_entry(profile, code);
    while (has_real_caller(profile, call) && is_standard_library(profile, parent_of(profile, call)))
        call = parent_of(profile, call);
    if (has_real_caller(profile, call) &&
        (is_blocked || is_own_code(profile, parent_of(profile, call)))) {
        site.call = function_of(profile, call);
        site.caller = function_of(profile, parent_of(profile, call));
    }
    return site;
}

uint32_t hotspots_function(const struct profile *profile, uint32_t stack)
{
    return profile_apparent_state(profile, stack) == STATE_BLOCKED
               ? hotspots_wait_site(profile, stack).caller
               : function_of(profile, innermost_user_code(profile, stack));
}

static uint64_t hash_site(const void *row)
{
    const struct wait_site *site = row;
    return hash_combine(site->state, (uint64_t)site->caller << 32 | site->call);
}

static gboolean equal_sites(const void *left, const void *right)
{
    const struct wait_site *a = left, *b = right;
    return a->state == b->state && a->caller == b->caller && a->call == b->call &&
           a->origin == b->origin;
}

bool name_has_any(const char *name, const char *words)
{
    for (size_t size; *words; words += size + (words[size] != '\0')) {
        size = strcspn(words, " ");
        for (const char *at = name; *at; at++) {
            if (g_ascii_strncasecmp(at, words, size) == 0)
                return true;
        }
    }
    return false;
}

bool is_unnamed(const char *name)
{
    return strstr(name, "+0x");
}

static bool may_wrap_a_wait(const struct profile *profile, uint32_t stack)
{
    return has_real_caller(profile, stack) &&
           name_has_any(
               profile_leaf_function(profile, stack)->name,
               "wait sleep poll select park futex cond latch lock read recv write send +0x");
}

#define SEVERAL_CALLERS (PROFILE_NONE - 1)

/* Each has its one caller plus one, 0 for none, or SEVERAL_CALLERS. */
uint32_t *hotspots_wait_callers(const struct profile *profile, const double *stack_weights)
{
    uint32_t *callers = g_new0(uint32_t, profile->functions->len + 1);
    g_autofree bool *is_used = g_new0(bool, profile->stacks->len + 1);
    for (uint32_t stack = profile->stacks->len; stack-- > 0;) {
        is_used[stack] |=
            stack_weights[stack] > 0 && profile_apparent_state(profile, stack) == STATE_BLOCKED;
        if (!is_used[stack] || parent_of(profile, stack) == PROFILE_NONE)
            continue;
        is_used[parent_of(profile, stack)] = true;
        uint32_t *known = &callers[function_of(profile, stack)];
        uint32_t caller = function_of(profile, parent_of(profile, stack)) + 1;
        if (has_real_caller(profile, stack))
            *known = !*known || *known == caller ? caller : SEVERAL_CALLERS;
    }
    return callers;
}

uint32_t hotspots_origin(const struct profile *profile, const uint32_t *callers, uint32_t stack,
                         uint32_t caller)
{
    while (function_of(profile, stack) != caller)
        stack = parent_of(profile, stack);
    uint32_t origin = PROFILE_NONE;
    for (; may_wrap_a_wait(profile, stack); stack = parent_of(profile, stack)) {
        if (callers[function_of(profile, stack)] == SEVERAL_CALLERS)
            origin = function_of(profile, parent_of(profile, stack));
        else if (origin != PROFILE_NONE)
            break;
    }
    return origin;
}

GArray *hotspots_by_origin(const struct profile *profile, const double *stack_weights,
                           const uint32_t *callers)
{
    GArray *sites = g_array_new(false, false, sizeof(struct wait_site));
    struct row_index index = {sites, hash_site, equal_sites};
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (stack_weights[stack] == 0 || profile_apparent_state(profile, stack) == STATE_RUNNING)
            continue;
        struct wait_site site = hotspots_wait_site(profile, stack);
        if (callers && site.state == STATE_BLOCKED)
            site.origin = hotspots_origin(profile, callers, stack, site.caller);
        uint32_t row = row_index_add(&index, &site);
        g_array_index(sites, struct wait_site, row).time += stack_weights[stack];
    }
    row_index_clear(&index);
    hotspots_sort(sites, offsetof(struct wait_site, time));
    return sites;
}

GArray *hotspots_by_wait(const struct profile *profile, const double *stack_weights)
{
    return hotspots_by_origin(profile, stack_weights, NULL);
}

static uint64_t hash_library(const void *row)
{
    return (uintptr_t)((const struct library_time *)row)->name;
}

static gboolean equal_libraries(const void *a, const void *b)
{
    return hash_library(a) == hash_library(b);
}

GArray *hotspots_by_library(const struct profile *profile, const GArray *functions)
{
    GArray *libraries = array_of(struct library_time);
    struct row_index index = {libraries, hash_library, equal_libraries};
    FOR_EACH(const struct function_times, times, functions) {
        if (times->running.self <= 0)
            continue;
        const char *name = profile_library_name(profile, times->function);
        uint32_t row = row_index_add(&index, &(struct library_time){name});
        struct library_time *library = &g_array_index(libraries, struct library_time, row);
        library->running += times->running.self;
        if (is_unnamed(profile_function_at(profile, times->function)->name))
            library->unnamed += times->running.self;
    }
    row_index_clear(&index);
    hotspots_sort(libraries, offsetof(struct library_time, running));
    return libraries;
}
