#include "code/languages/commons.h"

/* A program may generate code without end. */
#define MOST_FUNCTIONS 50000
#define MOST_NOTICES 8

static unsigned hash_function(const void *key)
{
    const struct script_function *function = key;
    return g_str_hash(function->name) * 31 + function->line +
           (function->file ? g_str_hash(function->file) : 0);
}

static gboolean equal_functions(const void *left, const void *right)
{
    const struct script_function *a = left, *b = right;
    return a->language == b->language && a->line == b->line && g_str_equal(a->name, b->name) &&
           g_strcmp0(a->file, b->file) == 0;
}

void commons_init(struct script_commons *commons)
{
    commons->functions = g_hash_table_new_full(hash_function, equal_functions,
                                               (GDestroyNotify)script_function_unref, NULL);
    commons->notices = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(commons->notices, NULL);
}

void commons_deinit(struct script_commons *commons)
{
    g_hash_table_unref(commons->functions);
    g_ptr_array_unref(commons->notices);
}

struct script_function *commons_function(struct script_commons *commons,
                                         enum script_language language, const char *name,
                                         const char *file, uint32_t line)
{
    struct script_function wanted = {0, language, line, name, file};
    struct script_function *function = g_hash_table_lookup(commons->functions, &wanted);
    if (!function)
        g_hash_table_add(commons->functions,
                         function = script_function_create(language, name, file, line));
    return function;
}

void commons_trim(struct script_commons *commons)
{
    if (g_hash_table_size(commons->functions) > MOST_FUNCTIONS)
        g_hash_table_remove_all(commons->functions);
}

void commons_notice(struct script_commons *commons, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    GPtrArray *notices = commons->notices;
    if (notices->len <= MOST_NOTICES && !g_strv_contains((const char **)notices->pdata, text))
        g_ptr_array_insert(notices, (int)notices->len - 1, g_steal_pointer(&text));
}
