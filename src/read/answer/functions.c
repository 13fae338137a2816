#include "read/answer/functions.h"

#include "read/answer/attribution.h"
#include "read/answer/grouping.h"

/* A large table is walked out of order, so rows are fetched this many steps early. */
#define LOOKAHEAD 16

/* Returns which stacks are running. */
static bool *add_self_times(const struct profile *profile, const double *weights,
                            struct function_times *times)
{
    bool *is_running = g_new0(bool, profile->stacks->len + 1);
    for (uint32_t stack = 0; stack < profile->stacks->len; stack++) {
        if (weights[stack] == 0)
            continue;
        is_running[stack] = profile_apparent_state(profile, stack) == STATE_RUNNING;
        times[function_of(profile, stack)].self += weights[stack];
        uint32_t code = (is_running[stack] ? running_code : innermost_user_code)(profile, stack);
        struct function_times *own = &times[function_of(profile, code)];
        amount_add(is_running[stack] ? &own->running : &own->waiting, profile, stack,
                   weights[stack]);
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
        times[call->function].running_total += call->running;
        times[call->function].waiting_total += call->waiting;
        times[call->function].total += call->running + call->waiting;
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

GArray *time_by_function(const struct profile *profile, const double *stack_weights)
{
    size_t count = profile->functions->len;
    GArray *functions = g_array_sized_new(false, true, sizeof(struct function_times), count + 1);
    struct function_times *times = (void *)g_array_set_size(functions, count)->data;
    g_autofree bool *is_running = add_self_times(profile, stack_weights, times);
    add_totals(profile, stack_weights, is_running, times);

    size_t kept = 0;
    for (uint32_t function = 0; function < count; function++) {
        times[function].function = function;
        if (times[function].total != 0)
            times[kept++] = times[function];
    }
    g_array_set_size(functions, kept);
    return with_setaes_work_last(profile, LARGEST_FIRST(functions, struct function_times, running));
}

GArray *with_setaes_work_last(const struct profile *profile, GArray *functions)
{
    for (unsigned i = 0; i < functions->len; i++) {
        struct function_times each = g_array_index(functions, struct function_times, i);
        if (is_setaes_work(profile, each.function))
            return g_array_append_val(g_array_remove_index(functions, i), each);
    }
    return functions;
}

GArray *time_by_library(const struct profile *profile, const GArray *functions)
{
    struct grouping libraries = grouping_create(sizeof(struct library_time));
    FOR_EACH(const struct function_times, times, functions) {
        if (times->running.ms <= 0)
            continue;
        const char *name = profile_library_name(profile, times->function);
        struct library_time *library = grouping_row(&libraries, (uintptr_t)name, 0);
        library->name = name;
        library->running += times->running.ms;
        if (is_unnamed(function_name(profile, times->function)))
            library->unnamed += times->running.ms;
    }
    return LARGEST_FIRST(grouping_finish(&libraries), struct library_time, running);
}
