#include "read/path/gil.h"

#include "read/profile/scripts.h"

bool stack_is_in_interpreter(const struct profile *profile, uint32_t stack)
{
    uint32_t script = profile_innermost_script(profile, stack), below = script;
    while (below != PROFILE_NONE && frame_is_script(profile, profile_leaf_frame(profile, below)))
        below = profile_stack_at(profile, below)->parent;
    return script == stack ||
           (below != PROFILE_NONE && profile_leaf_function(profile, below)->library ==
                                         profile_leaf_function(profile, stack)->library);
}

bool *find_gils(const struct profile *profile)
{
    bool *has_gil = g_new0(bool, profile->processes->len + 1);
    FOR_EACH(const struct profile_thread, thread, profile->threads) {
        FOR_EACH_WAKE(wake, thread)
            has_gil[thread->process] |= wake->request == REQUEST_GIL;
    }
    return has_gil;
}
