#include "common/events/script.h"

#include <glib.h>
#include <string.h>

const char *script_language_name(enum script_language language)
{
    static const char *const names[LANGUAGE_COUNT] = {
        [LANGUAGE_PYTHON] = "Python",
        [LANGUAGE_JAVA] = "Java",
        [LANGUAGE_JAVASCRIPT] = "JavaScript",
    };
    return language < LANGUAGE_COUNT ? names[language] : NULL;
}

struct script_function *script_function_create(enum script_language language, const char *name,
                                               const char *file, uint32_t line)
{
    size_t name_size = strlen(name) + 1, file_size = file ? strlen(file) + 1 : 0;
    struct script_function *function = g_malloc(sizeof *function + name_size + file_size);
    char *text = (char *)(function + 1);
    *function = (struct script_function){1, language, line, memcpy(text, name, name_size),
                                         file ? memcpy(text + name_size, file, file_size) : NULL};
    return function;
}

struct script_function *script_function_ref(struct script_function *function)
{
    function->references++;
    return function;
}

void script_function_unref(struct script_function *function)
{
    if (--function->references == 0)
        g_free(function);
}
