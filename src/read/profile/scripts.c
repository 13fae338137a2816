#include "read/profile/scripts.h"

uint32_t profile_add_script_frame(struct profile *profile, const struct script_function *function,
                                  uint32_t line)
{
    /* Brackets are for Setae's own frames: a function must not pass for a state. */
    g_autofree char *quoted = function->file && *function->name == '['
                                  ? g_strconcat("\"", function->name, "\"", NULL)
                                  : NULL;
    const char *language = script_language_name(function->language);
    struct profile_function named = {quoted ? quoted : function->name, function->file, PROFILE_NONE,
                                     function->line};
    struct profile_frame frame = {
        .function = profile_add_function(profile, &named),
        .category = language ? profile_add_category(profile, language, "purple") : CATEGORY_OTHER,
        .line = line,
        .address = PROFILE_NO_ADDRESS,
    };
    return profile_add_frame(profile, &frame);
}

static enum script_language language_of(const struct profile *profile, uint32_t category)
{
    for (enum script_language language = LANGUAGE_NONE + 1; language < LANGUAGE_COUNT; language++) {
        if (g_str_equal(profile_category_at(profile, category)->name,
                        script_language_name(language)))
            return language;
    }
    return LANGUAGE_NONE;
}

bool profile_may_have_scripts(const struct profile *profile)
{
    for (uint32_t i = CATEGORY_PROFILER + 1; i < profile->categories->len; i++) {
        if (language_of(profile, i))
            return true;
    }
    return false;
}

enum script_language frame_language(const struct profile *profile,
                                    const struct profile_frame *frame)
{
    if (frame->category <= CATEGORY_PROFILER)
        return LANGUAGE_NONE;
    /* Firefox puts its engine's own code and labels in the category of the language. */
    const struct profile_function *function = profile_function_at(profile, frame->function);
    return function->library == PROFILE_NONE && (function->file || profile->meta.has_states)
               ? language_of(profile, frame->category)
               : LANGUAGE_NONE;
}

const char *script_file(const struct profile *profile, uint32_t function)
{
    const struct profile_function *entry =
        function == PROFILE_NONE ? NULL : profile_function_at(profile, function);
    return entry && entry->library == PROFILE_NONE ? entry->file : NULL;
}

bool *profile_find_script_functions(const struct profile *profile)
{
    bool *is_script = g_new0(bool, profile->functions->len + 1);
    FOR_EACH(const struct profile_frame, frame, profile->frames)
        is_script[frame->function] |= frame_is_script(profile, frame);
    return is_script;
}

bool frame_is_of_kinds(const struct profile *profile, const struct profile_frame *frame,
                       enum frame_kinds kinds)
{
    if (kinds == FRAMES_ALL)
        return true;
    if (frame_is_script(profile, frame))
        return kinds == FRAMES_SCRIPT;
    const struct profile_function *function = profile_function_at(profile, frame->function);
    return kinds == FRAMES_NATIVE ||
           (function->library == PROFILE_NONE && function->name[0] == '[');
}

static bool is_script_function(const struct profile *profile, uint32_t stack)
{
    return frame_is_script(profile, profile_leaf_frame(profile, stack)) &&
           profile_leaf_function(profile, stack)->name[0] != '[';
}

uint32_t profile_innermost_script(const struct profile *profile, uint32_t stack)
{
    if (!profile_may_have_scripts(profile))
        return PROFILE_NONE;
    while (stack != PROFILE_NONE && !is_script_function(profile, stack))
        stack = profile_stack_at(profile, stack)->parent;
    return stack;
}
