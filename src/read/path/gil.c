#include "read/path/gil.h"

#include "read/profile/scripts.h"

/* An extension or a system call may have let go of it. */
static bool is_in_interpreter(const struct profile *profile, uint32_t stack)
{
    uint32_t script = profile_innermost_script(profile, stack), below = script;
    while (below != PROFILE_NONE && frame_is_script(profile, profile_leaf_frame(profile, below)))
        below = profile_stack_at(profile, below)->parent;
    return script == stack ||
           (below != PROFILE_NONE && profile_leaf_function(profile, below)->library ==
                                         profile_leaf_function(profile, stack)->library);
}

void plan_find_gil_holders(struct plan *plan)
{
    const struct profile *profile = plan->profile;
    g_autofree bool *has_gil = g_new0(bool, profile->processes->len + 1);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH_WAKE(wake, thread)
            has_gil[thread->process] |= wake->request == REQUEST_GIL;
    }
    FOR_EACH_INDEX(thread, profile->threads) {
        if (!has_gil[profile_thread_at(profile, thread)->process])
            continue;
        for (uint32_t i = plan->first_steps[thread]; i < plan->first_steps[thread + 1]; i++) {
            struct step *step = plan_step_at(plan, i);
            step->holds_gil = step->kind == STEP_RUNNING && is_in_interpreter(profile, step->stack);
        }
    }
}
