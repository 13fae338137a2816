#include "code/languages/node/names.h"

#include <string.h>

#define TIER_MARKS "~^+*"

/* What follows the kind, which starts with the tier's mark; NULL for a helper. */
static const char *skip_kind(const char *name)
{
    static const char *const kinds[] = {"JS:", "Eval:", "Script:"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const char *rest = g_str_has_prefix(name, kinds[i]) ? name + strlen(kinds[i]) : "";
        rest += *rest == 'o'; /* it was compiled for a loop that was running */
        if (*rest && strchr(TIER_MARKS, *rest))
            return rest;
    }
    return NULL;
}

enum v8_code v8_code_kind(const char *name)
{
    const char *rest = skip_kind(name);
    return !rest          ? V8_HELPER
           : *rest == '~' ? V8_INTERPRETED_FUNCTION
           : *rest == '^' ? V8_BASELINE_FUNCTION
                          : V8_OPTIMIZED_FUNCTION;
}

static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    guint64 number;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT32_MAX, &number, NULL))
        return 0;
    *colon = '\0';
    return number;
}

/* Either side may hold spaces. */
static char *find_space_before_file(char *text)
{
    return strstr(text, " file://") ?: strstr(text, " /") ?: strrchr(text, ' ');
}

char *v8_script_path(const char *name)
{
    return (g_str_has_prefix(name, "file://") ? g_filename_from_uri(name, NULL, NULL) : NULL)
               ?: g_strdup(*name ? name : "<eval>");
}

struct script_function *v8_named_function(struct script_commons *commons, const char *name,
                                          const char *file, uint32_t line)
{
    g_autofree char *path = v8_script_path(file);
    name = name ?: "(top level)";
    return commons_function(commons, LANGUAGE_JAVASCRIPT, *name ? name : "(anonymous)", path, line);
}

struct script_function *v8_function(struct script_commons *commons, const char *name)
{
    const char *rest = skip_kind(name);
    if (!rest)
        return NULL;
    /* Code that is specialised to one closure has a quote after its mark. */
    g_autofree char *text = g_strdup(rest + 1 + (rest[1] == '\''));
    char *space = find_space_before_file(text);
    if (!space)
        return NULL;
    *space = '\0';
    char *file = space + 1;
    cut_number(file); /* the column */
    uint32_t line = cut_number(file);
    return v8_named_function(commons, *text || g_str_has_prefix(name, "JS:") ? text : NULL, file,
                             line);
}
