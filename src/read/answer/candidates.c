#include "read/answer/candidates.h"

#include <string.h>

#include "read/profile/scripts.h"
#include "read/profile/targets.h"

const char **command_names(const struct profile *profile, const GArray *labels, bool is_build)
{
    const char **names = g_new0(const char *, profile->processes->len + 1);
    g_auto(Targets) targets = targets_find(profile, labels);
    for (uint32_t i = 1; i < profile->processes->len; i++) {
        const struct target *target = process_target(&targets, i);
        if (targets.is_build || (is_build && targets.rows->len > 1))
            names[i] = target ? target->name : NULL;
        else if (profile_process_at(profile, i)->command != profile_process_at(profile, 0)->command)
            names[i] = label_at(labels, i)->text;
    }
    return names;
}

double *function_totals(const struct profile *profile, const double *weights)
{
    double *totals = g_new0(double, profile->functions->len + 1);
    g_autofree uint32_t *seen_in = g_new0(uint32_t, profile->functions->len + 1);
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (!(weights[stack] > 0) || stack_is_setaes_work(profile, stack))
            continue;
        for (uint32_t at = stack; at != PROFILE_NONE; at = parent_of(profile, at)) {
            uint32_t function = function_of(profile, at);
            totals[function] += seen_in[function] == stack + 1 ? 0 : weights[stack];
            seen_in[function] = stack + 1;
        }
    }
    return totals;
}

/* As "<module a.b>" is of "<module a>". */
static bool is_submodule(const char *name, const char *package)
{
    size_t size = strlen(package) - 1;
    return strncmp(name, package, size) == 0 && name[size] == '.';
}

void leave_out_submodules(const struct attribution *attribution, const double *totals,
                          bool *by_function)
{
    const struct profile *profile = attribution->profile;
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        uint32_t part = function_of(profile, stack);
        if (!by_function[part] ||
            !frame_traits(attribution, profile_stack_at(profile, stack)->frame).is_module)
            continue;
        for (uint32_t at = stack; at != PROFILE_NONE; at = parent_of(profile, at)) {
            uint32_t whole = function_of(profile, at);
            if (totals[part] < NEARLY_ALL * totals[whole] &&
                frame_traits(attribution, profile_stack_at(profile, at)->frame).is_module &&
                is_submodule(function_name(profile, part), function_name(profile, whole)))
                by_function[part] = false;
        }
    }
}

bool *runtime_libraries(const struct profile *profile)
{
    bool *runs_scripts = g_new0(bool, profile->libraries->len + 1);
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (!frame_is_script(profile, profile_leaf_frame(profile, stack)))
            continue;
        uint32_t caller = parent_of(profile, stack);
        while (caller != PROFILE_NONE &&
               profile_leaf_frame(profile, caller)->category == CATEGORY_JIT)
            caller = parent_of(profile, caller);
        if (caller != PROFILE_NONE &&
            profile_leaf_frame(profile, caller)->category == CATEGORY_LIBRARY &&
            profile_leaf_function(profile, caller)->library != PROFILE_NONE)
            runs_scripts[profile_leaf_function(profile, caller)->library] = true;
    }
    return runs_scripts;
}

static bool passes_through(const struct profile *profile, uint32_t stack, const bool *libraries)
{
    for (; stack != PROFILE_NONE; stack = parent_of(profile, stack)) {
        uint32_t library = profile_leaf_function(profile, stack)->library;
        if (library != PROFILE_NONE && libraries[library])
            return true;
    }
    return false;
}

enum nearness {
    NOT_THE_USERS,
    IN_A_LIBRARY,
    IN_THE_PROGRAM,
    IN_A_SCRIPT,
};

static enum nearness nearness_of(const struct attribution *attribution, uint32_t stack)
{
    const struct profile *profile = attribution->profile;
    const struct profile_frame *frame = profile_leaf_frame(profile, stack);
    struct function_traits traits =
        frame_traits(attribution, profile_stack_at(profile, stack)->frame);
    if (frame->category == CATEGORY_KERNEL || frame->category == CATEGORY_PROFILER ||
        is_pseudo_function(profile, frame->function) ||
        is_unnamed(function_name(profile, frame->function)) ||
        (traits.is_standard && !traits.is_module) || traits.is_anonymous || traits.is_start_up ||
        traits.is_system_call || traits.is_runtime)
        return NOT_THE_USERS;
    if (frame_is_script(profile, frame))
        return IN_A_SCRIPT;
    return frame->inline_depth                   ? NOT_THE_USERS
           : frame->category == CATEGORY_LIBRARY ? IN_A_LIBRARY
                                                 : IN_THE_PROGRAM;
}

uint32_t stack_target(const struct attribution *attribution, uint32_t stack, const bool *is_large,
                      const bool *runtimes)
{
    const struct profile *profile = attribution->profile;
    if (stack_is_setaes_work(profile, stack))
        return PROFILE_NONE;
    uint32_t head = site_head(stack_site(attribution, stack)), at = stack;
    bool is_blocked = profile_stack_state(profile, stack) == STATE_BLOCKED;
    while (is_blocked && at != PROFILE_NONE && function_of(profile, at) != head)
        at = parent_of(profile, at);
    uint32_t target = PROFILE_NONE;
    /* A runtime's functions are not the user's, however large; nor are its libraries'. */
    enum nearness best = profile_innermost_script(profile, stack) != PROFILE_NONE ? IN_THE_PROGRAM
                         : passes_through(profile, stack, runtimes)               ? IN_A_LIBRARY
                                                                                  : NOT_THE_USERS;
    for (; at != PROFILE_NONE; at = parent_of(profile, at)) {
        enum nearness nearness =
            is_large[function_of(profile, at)] ? nearness_of(attribution, at) : NOT_THE_USERS;
        if (nearness > best) {
            best = nearness;
            target = function_of(profile, at);
        }
    }
    return target;
}

/* A recursive function, or a command that runs its like, is made faster once. */
double *stack_factors(const struct profile *profile, const double *by_function)
{
    double *factors = g_new(double, profile->stacks->len + 1);
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        uint32_t function = function_of(profile, stack), parent = parent_of(profile, stack);
        double own = by_function[function];
        for (uint32_t at = parent; own != 1 && at != PROFILE_NONE; at = parent_of(profile, at))
            own = by_function[function_of(profile, at)] == by_function[function] ? 1 : own;
        factors[stack] = own * (parent == PROFILE_NONE ? 1 : factors[parent]);
    }
    /* Setae's own work is no time that a change to the program could save. */
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (factors[stack] != 1 && stack_is_setaes_work(profile, stack))
            factors[stack] = 1;
    }
    return factors;
}

double *process_factors(const struct profile *profile, const double *by_process)
{
    g_autofree uint32_t *parents = process_parents(profile);
    double *factors = g_new(double, profile->processes->len + 1);
    for (uint32_t i = 0; i < profile->processes->len; i++)
        factors[i] =
            by_process[i] == 1 && parents[i] != PROFILE_NONE ? factors[parents[i]] : by_process[i];
    return factors;
}
