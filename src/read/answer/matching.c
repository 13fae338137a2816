#include "read/answer/matching.h"

#include "common/base/error.h"
#include "read/profile/labels.h"

#define OFFERS 3
#define LONGEST_COMPARED 128

/* The fewest edits that turn `wanted` into some part of `name`, with the rest as a tie-break. */
static double distance(const char *wanted, const char *name)
{
    size_t size = MIN(strlen(wanted), LONGEST_COMPARED), column[LONGEST_COMPARED + 1], least = size;
    for (size_t i = 0; i <= size; i++)
        column[i] = i;
    for (const char *at = name; *at; at++) {
        for (size_t i = 1, diagonal = 0; i <= size; i++) {
            size_t swapped = diagonal + (g_ascii_tolower(wanted[i - 1]) != g_ascii_tolower(*at));
            diagonal = column[i];
            column[i] = MIN(swapped, MIN(column[i], column[i - 1]) + 1);
        }
        least = MIN(least, column[size]);
    }
    return least + 1 - 1.0 / (strlen(name) + 1);
}

static bool offer_nearest(const char *what, const char *pattern, GHashTable *names, GError **error)
{
    g_autoptr(GString) offers = g_string_new(NULL);
    for (int i = 0; i < OFFERS && g_hash_table_size(names); i++) {
        const char *nearest = NULL;
        double least = G_MAXDOUBLE;
        FOR_EACH_KEY(char, name, names) {
            double own = distance(pattern, name);
            nearest = own < least ? name : nearest;
            least = MIN(least, own);
        }
        g_string_append_printf(offers, "%s'%.80s'", i ? ", " : "; the nearest are ", nearest);
        g_hash_table_remove(names, nearest);
    }
    return fail(error, "no %s matches '%s'%s", what, pattern, offers->str);
}

static bool matches(GPatternSpec *spec, const char *name)
{
    return name && g_pattern_spec_match_string(spec, name);
}

bool match_functions(const struct profile *profile, const char *pattern, double factor,
                     double *factors, GError **error)
{
    g_autoptr(GPatternSpec) spec = g_pattern_spec_new(pattern);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    bool has_match = false;
    for (uint32_t i = 0; i < profile->functions->len; i++) {
        const char *name = profile_function_at(profile, i)->name;
        g_autofree char *bare = g_strndup(name, strcspn(name, "("));
        g_hash_table_add(names, (char *)name);
        if (matches(spec, name) || (*bare && matches(spec, bare))) {
            factors[i] = factor;
            has_match = true;
        }
    }
    return has_match || offer_nearest("function", pattern, names, error);
}

bool match_commands(const struct profile *profile, const GArray *labels, const char **targets,
                    const char *pattern, double factor, double *factors, GError **error)
{
    g_autoptr(GPatternSpec) spec = g_pattern_spec_new(pattern);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    bool has_match = false;
    for (uint32_t i = 0; i < profile->processes->len; i++) {
        const struct process_label *label = label_at(labels, i);
        g_hash_table_add(names, label->text);
        if (matches(spec, profile_process_at(profile, i)->command) || matches(spec, label->text) ||
            matches(spec, label->kind) || matches(spec, targets[i])) {
            factors[i] = factor;
            has_match = true;
        }
    }
    return has_match || offer_nearest("command", pattern, names, error);
}
