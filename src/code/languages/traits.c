#include "code/languages/traits.h"

#include <fnmatch.h>
#include <string.h>

#include "code/languages/language.h"
#include "code/languages/native/library.h"

static bool matches(const char *patterns, const char *text)
{
    for (size_t size; patterns && text && *patterns; patterns += size + (patterns[size] == '|')) {
        size = strcspn(patterns, "|");
        if (*patterns != *text && *patterns != '*')
            continue;
        g_autofree char *pattern = g_strndup(patterns, size);
        if (fnmatch(pattern, text, 0) == 0)
            return true;
    }
    return false;
}

/* `file` is NULL for native code. */
static enum wait_purpose purpose_in(const struct waiting_function *list, const char *name,
                                    const char *file)
{
    while (list && list->names &&
           !((list->files ? matches(list->files, file) : !file) && matches(list->names, name)))
        list++;
    return list ? list->purpose : PURPOSE_UNKNOWN;
}

struct function_traits function_traits(enum script_language language, const char *name,
                                       const char *place)
{
    if (language != LANGUAGE_NONE) {
        const struct standard_library *library = language_table[language]->library;
        return (struct function_traits){matches(library->files, place) &&
                                            !matches(library->other_files, place),
                                        .purpose = purpose_in(library->waits, name, place ?: ""),
                                        .is_loader = matches(library->loader_files, place),
                                        .is_module = matches(library->modules, name),
                                        .is_anonymous = matches(library->anonymous, name)};
    }
    struct function_traits traits = {
        matches(native_library.wrappers, name),
        matches(native_library.starters, name) || matches(native_library.system_libraries, place),
        .purpose = purpose_in(native_library.system_calls, name + strspn(name, "_"), NULL),
        .is_runtime = matches(native_library.runtimes, name)};
    traits.is_system_call = traits.purpose;
    traits.purpose = traits.purpose ?: purpose_in(native_library.waits, name, NULL);
    for (language = LANGUAGE_NONE + 1; !traits.purpose && language < LANGUAGE_COUNT; language++)
        traits.purpose = purpose_in(language_table[language]->library->waits, name, NULL);
    return traits;
}
