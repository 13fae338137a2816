#include "read/answer/attribution.h"

#include <string.h>

#include "read/profile/scripts.h"

/* In wait_callers, where a function has its one caller plus one, or 0 for none. */
#define SEVERAL_CALLERS PROFILE_NONE

struct known_function {
    bool is_known;
    struct function_traits traits;
};

bool is_pseudo_function(const struct profile *profile, uint32_t function)
{
    const struct profile_function *entry = profile_function_at(profile, function);
    return entry->library == PROFILE_NONE && entry->name[0] == '[' &&
           g_str_has_suffix(entry->name, "]");
}

bool is_unnamed(const char *name)
{
    return strstr(name, "+0x");
}

bool stack_is_sampled(const struct profile *profile, uint32_t stack)
{
    if (profile_apparent_state(profile, stack) != STATE_RUNNING)
        return false;
    while (stack != PROFILE_NONE && is_pseudo_function(profile, function_of(profile, stack)))
        stack = parent_of(profile, stack);
    return stack != PROFILE_NONE;
}

struct function_traits frame_traits(const struct attribution *attribution, uint32_t index)
{
    const struct profile *profile = attribution->profile;
    const struct profile_frame *frame = profile_frame_at(profile, index);
    struct known_function *known = &attribution->functions[frame->function];
    if (!known->is_known) {
        const struct profile_function *function = profile_function_at(profile, frame->function);
        enum script_language language = frame_language(profile, frame);
        const char *place =
            language ? function->file : profile_library_name(profile, frame->function);
        *known = (struct known_function){true, function_traits(language, function->name, place)};
    }
    return known->traits;
}

bool frame_is_users(const struct attribution *attribution, uint32_t index)
{
    const struct profile *profile = attribution->profile;
    const struct profile_frame *frame = profile_frame_at(profile, index);
    return (frame->category == CATEGORY_PROGRAM || frame_is_script(profile, frame)) &&
           !frame_traits(attribution, index).is_standard &&
           !is_pseudo_function(profile, frame->function) &&
           !is_unnamed(function_name(profile, frame->function));
}

static struct function_traits leaf_traits(const struct attribution *attribution, uint32_t stack)
{
    return frame_traits(attribution, profile_stack_at(attribution->profile, stack)->frame);
}

static uint32_t library_of(const struct profile *profile, uint32_t stack)
{
    return profile_leaf_function(profile, stack)->library;
}

static uint32_t category_of(const struct profile *profile, uint32_t stack)
{
    return profile_leaf_frame(profile, stack)->category;
}

/* The script function that the code at `stack` works for, if it is the runtime's. */
static uint32_t skip_runtime(const struct profile *profile, uint32_t stack)
{
    /* In Firefox's files, its engine is what is being profiled. */
    uint32_t script =
        profile->meta.has_states ? profile_innermost_script(profile, stack) : PROFILE_NONE;
    if (script == PROFILE_NONE)
        return stack;
    if (category_of(profile, stack) == CATEGORY_JIT)
        return script;
    /* Only its runtime calls a script. */
    uint32_t runtime = script;
    while (runtime != PROFILE_NONE && (library_of(profile, runtime) == PROFILE_NONE ||
                                       category_of(profile, runtime) == CATEGORY_JIT))
        runtime = parent_of(profile, runtime);
    return runtime != PROFILE_NONE && library_of(profile, runtime) == library_of(profile, stack)
               ? script
               : stack;
}

/* For a stack without any code, the frame that says why. */
uint32_t innermost_code(const struct profile *profile, uint32_t stack)
{
    for (uint32_t at = stack; at != PROFILE_NONE; at = parent_of(profile, at)) {
        if (!is_pseudo_function(profile, function_of(profile, at)))
            return skip_runtime(profile, at);
    }
    bool has_state_leaf = profile_stack_state(profile, stack) != STATE_RUNNING;
    return has_state_leaf && parent_of(profile, stack) != PROFILE_NONE ? parent_of(profile, stack)
                                                                       : stack;
}

uint32_t running_code(const struct profile *profile, uint32_t stack)
{
    for (uint32_t at = stack;
         at != PROFILE_NONE && is_pseudo_function(profile, function_of(profile, at));
         at = parent_of(profile, at)) {
        if (category_of(profile, at) == CATEGORY_PROFILER)
            return at;
    }
    return innermost_code(profile, stack);
}

/* A hook that is blocked may be making the program's own call. */
bool stack_is_setaes_work(const struct profile *profile, uint32_t stack)
{
    return profile_apparent_state(profile, stack) != STATE_BLOCKED &&
           is_setaes_work(profile, function_of(profile, running_code(profile, stack)));
}

uint32_t innermost_user_code(const struct profile *profile, uint32_t stack)
{
    if (stack_is_setaes_work(profile, stack))
        return running_code(profile, stack);
    uint32_t code = innermost_code(profile, stack), at = code;
    while (at != PROFILE_NONE && category_of(profile, at) == CATEGORY_KERNEL)
        at = parent_of(profile, at);
    return at == PROFILE_NONE || at == code ? code : skip_runtime(profile, at);
}

uint32_t visible_caller(const struct profile *profile, uint32_t stack)
{
    uint32_t parent = parent_of(profile, stack);
    bool is_outermost_script = frame_is_script(profile, profile_leaf_frame(profile, stack)) &&
                               profile_innermost_script(profile, parent) == PROFILE_NONE;
    return parent == PROFILE_NONE || is_outermost_script ? PROFILE_NONE
                                                         : skip_runtime(profile, parent);
}

static bool is_own_code(const struct profile *profile, uint32_t stack)
{
    uint32_t category = category_of(profile, stack);
    return category == CATEGORY_PROGRAM || category == CATEGORY_JIT;
}

static bool has_real_caller(const struct profile *profile, uint32_t stack)
{
    uint32_t parent = parent_of(profile, stack);
    return parent != PROFILE_NONE && !is_pseudo_function(profile, function_of(profile, parent));
}

/* The frame in which the code at `stack` was entered from another library, or else `stack`. */
static uint32_t library_entry(const struct profile *profile, uint32_t stack)
{
    for (uint32_t at = stack; has_real_caller(profile, at); at = parent_of(profile, at)) {
        if (library_of(profile, parent_of(profile, at)) != library_of(profile, stack))
            return at;
    }
    return stack;
}

/* Firefox names its waits with labels, which are frames without a library or an address. */
static uint32_t innermost_label(const struct profile *profile, uint32_t stack)
{
    while (stack != PROFILE_NONE &&
           (library_of(profile, stack) != PROFILE_NONE ||
            g_str_has_prefix(profile_leaf_function(profile, stack)->name, "0x")))
        stack = parent_of(profile, stack);
    return stack;
}

/* Both are stacks. */
struct call {
    uint32_t caller, callee;
};

/* Among nothing but the standard library: the function that says what the wait is for, if any. */
static uint32_t telling_script(const struct attribution *attribution, uint32_t script)
{
    const struct profile *profile = attribution->profile;
    uint32_t at = script;
    while (at != PROFILE_NONE && !leaf_traits(attribution, at).purpose)
        at = profile_innermost_script(profile, parent_of(profile, at));
    return at == PROFILE_NONE ? script : at;
}

/* From the innermost function outside the standard library, to what best tells the wait. */
static struct call script_call(const struct attribution *attribution, uint32_t stack, uint32_t code,
                               uint32_t script)
{
    const struct profile *profile = attribution->profile;
    struct call call = {script, PROFILE_NONE};
    while (call.caller != PROFILE_NONE && leaf_traits(attribution, call.caller).is_standard)
        call = (struct call){profile_innermost_script(profile, parent_of(profile, call.caller)),
                             call.caller};
    if (call.caller == PROFILE_NONE)
        call = (struct call){telling_script(attribution, script), PROFILE_NONE};
    for (uint32_t at = stack; at != script; at = parent_of(profile, at)) {
        struct function_traits traits = leaf_traits(attribution, at);
        if (traits.purpose && !traits.is_system_call &&
            (call.callee == PROFILE_NONE || is_pseudo_function(profile, function_of(profile, at))))
            call.callee = at;
    }
    if (call.callee == PROFILE_NONE && library_of(profile, code) != PROFILE_NONE)
        call.callee = library_entry(profile, code);
    return call;
}

static struct call waiting_call(const struct attribution *attribution, uint32_t stack)
{
    const struct profile *profile = attribution->profile;
    uint32_t label = profile->meta.has_states ? PROFILE_NONE : innermost_label(profile, stack);
    if (label != PROFILE_NONE)
        return (struct call){label, PROFILE_NONE};
    uint32_t code = innermost_user_code(profile, stack);
    uint32_t script = profile_innermost_script(profile, stack);
    /* A thread without a CPU may be anywhere; a blocked one has called something. */
    bool is_blocked = profile_apparent_state(profile, stack) == STATE_BLOCKED;
    if (!is_blocked && (is_own_code(profile, code) || script != PROFILE_NONE ||
                        stack_is_setaes_work(profile, stack)))
        return (struct call){code, PROFILE_NONE};
    if (script != PROFILE_NONE)
        return script_call(attribution, stack, code, script);

    uint32_t callee = is_own_code(profile, code) ? code : library_entry(profile, code);
    while (has_real_caller(profile, callee) &&
           leaf_traits(attribution, parent_of(profile, callee)).is_standard)
        callee = parent_of(profile, callee);
    uint32_t caller = parent_of(profile, callee);
    return has_real_caller(profile, callee) && (is_blocked || is_own_code(profile, caller))
               ? (struct call){caller, callee}
               : (struct call){code, PROFILE_NONE};
}

/* This only chooses which of a stack's functions to show first. */
static bool may_wrap_a_wait(const struct profile *profile, uint32_t stack)
{
    static const char *const words[] = {"wait",  "sleep", "poll",  "select", "park",
                                        "futex", "cond",  "latch", "lock",   "read",
                                        "recv",  "write", "send",  "+0x"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (strcasestr(profile_leaf_function(profile, stack)->name, words[i]))
            return has_real_caller(profile, stack);
    }
    return false;
}

uint32_t nearest_named(const struct profile *profile, uint32_t stack)
{
    for (uint32_t at = stack;
         at != PROFILE_NONE && library_of(profile, at) == library_of(profile, stack);
         at = parent_of(profile, at)) {
        if (!is_unnamed(profile_leaf_function(profile, at)->name))
            return at;
    }
    return stack;
}

static uint32_t origin_of(const struct attribution *attribution, uint32_t stack)
{
    const struct profile *profile = attribution->profile;
    uint32_t origin = PROFILE_NONE, caller = stack;
    for (; may_wrap_a_wait(profile, stack); stack = parent_of(profile, stack)) {
        if (attribution->wait_callers[function_of(profile, stack)] == SEVERAL_CALLERS)
            origin = parent_of(profile, stack);
        else if (origin != PROFILE_NONE)
            break;
    }
    origin = nearest_named(profile, origin == PROFILE_NONE ? caller : origin);
    return origin == caller ? PROFILE_NONE : origin;
}

struct site stack_site(const struct attribution *attribution, uint32_t stack)
{
    const struct profile *profile = attribution->profile;
    enum thread_state state = profile_apparent_state(profile, stack);
    struct call call = state == STATE_RUNNING
                           ? (struct call){running_code(profile, stack), PROFILE_NONE}
                           : waiting_call(attribution, stack);
    /* In a script, the standard library's wrappers are known, and left out already. */
    uint32_t origin = state == STATE_BLOCKED &&
                              !frame_is_script(profile, profile_leaf_frame(profile, call.caller))
                          ? origin_of(attribution, call.caller)
                          : PROFILE_NONE;
    return (struct site){state, function_of(profile, origin), function_of(profile, call.caller),
                         function_of(profile, call.callee)};
}

uint32_t stack_of_call(const struct attribution *attribution, uint32_t stack)
{
    struct call call = waiting_call(attribution, stack);
    return call.callee == PROFILE_NONE ? call.caller : call.callee;
}

uint32_t stack_function(const struct attribution *attribution, uint32_t stack)
{
    const struct profile *profile = attribution->profile;
    return function_of(profile, profile_apparent_state(profile, stack) == STATE_BLOCKED
                                    ? waiting_call(attribution, stack).caller
                                    : innermost_user_code(profile, stack));
}

struct attribution attribution_create(const struct profile *profile, const double *weights)
{
    uint32_t *callers = g_new0(uint32_t, profile->functions->len + 1);
    g_autofree bool *is_used = g_new0(bool, profile->stacks->len + 1);
    for (uint32_t stack = profile->stacks->len; stack-- > 0;) {
        is_used[stack] |=
            weights[stack] > 0 && profile_apparent_state(profile, stack) == STATE_BLOCKED;
        if (!is_used[stack] || parent_of(profile, stack) == PROFILE_NONE)
            continue;
        is_used[parent_of(profile, stack)] = true;
        uint32_t *known = &callers[function_of(profile, stack)];
        uint32_t caller = function_of(profile, parent_of(profile, stack)) + 1;
        if (has_real_caller(profile, stack))
            *known = !*known || *known == caller ? caller : SEVERAL_CALLERS;
    }
    return (struct attribution){profile, g_new0(struct known_function, profile->functions->len + 1),
                                callers};
}

void attribution_clear(struct attribution *attribution)
{
    g_free(attribution->functions);
    g_free(attribution->wait_callers);
}
