#include "read/answer/script_sites.h"

#include <string.h>

#include "read/profile/scripts.h"

static uint32_t parent_of(const struct profile *profile, uint32_t stack)
{
    return profile_stack_at(profile, stack)->parent;
}

static bool is_in_file(const struct profile *profile, uint32_t stack)
{
    return profile_leaf_function(profile, stack)->library != PROFILE_NONE &&
           profile_leaf_frame(profile, stack)->category != CATEGORY_JIT;
}

uint32_t script_behind(const struct profile *profile, uint32_t stack)
{
    uint32_t script = profile_innermost_script(profile, stack), runtime = script;
    if (script == PROFILE_NONE)
        return stack;
    if (profile_leaf_frame(profile, stack)->category == CATEGORY_JIT)
        return script;
    /* Only its runtime calls a script. */
    while (runtime != PROFILE_NONE && !is_in_file(profile, runtime))
        runtime = parent_of(profile, runtime);
    return runtime != PROFILE_NONE && profile_leaf_function(profile, runtime)->library ==
                                          profile_leaf_function(profile, stack)->library
               ? script
               : stack;
}

static bool is_standard_library(const struct profile *profile, uint32_t stack)
{
    static const char *const prefixes[] = {"<frozen ", "node:", "java/", "jdk/", "sun/"};
    const char *file = profile_leaf_function(profile, stack)->file;
    for (size_t i = 0; file && i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(file, prefixes[i]))
            return true;
    }
    return file && (strstr(file, "/lib/python3") || strstr(file, "/lib64/python3")) &&
           !strstr(file, "-packages/");
}

struct script_wait script_wait_at(const struct profile *profile, uint32_t stack)
{
    struct script_wait wait = {profile_innermost_script(profile, stack), PROFILE_NONE};
    uint32_t innermost = wait.caller, outermost = PROFILE_NONE, own = innermost;
    for (; own != PROFILE_NONE && is_standard_library(profile, own);
         own = profile_innermost_script(profile, parent_of(profile, own)))
        outermost = own;
    if (own != PROFILE_NONE)
        wait = (struct script_wait){own, outermost};
    for (uint32_t at = stack; innermost != PROFILE_NONE && at != innermost;
         at = parent_of(profile, at)) {
        if (g_str_equal(profile_leaf_function(profile, at)->name, REMARK_GIL))
            wait.call = at;
    }
    return wait;
}
