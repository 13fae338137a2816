#include "read/render/words.h"

#include <math.h>

#include "common/base/text.h"

/* Frees `text`. */
static struct words words_of(char *text)
{
    struct words words;
    g_strlcpy(words.text, text, sizeof words.text);
    g_free(text);
    return words;
}

struct words time_words(double milliseconds)
{
    return words_of(isnan(milliseconds) ? g_strdup("-") : text_from_milliseconds(milliseconds));
}

struct words size_words(double bytes)
{
    return words_of(isnan(bytes) ? g_strdup("-") : text_from_bytes(bytes));
}

struct words doubt_words(const struct amount *amount, const struct profile *profile)
{
    if (amount_is_estimated(amount))
        return words_of(g_strdup_printf("%.0f%% estimated", 100 * amount->estimated / amount->ms));
    return amount_has_few_samples(amount, profile) ? (struct words){FEW_SAMPLES}
                                                   : (struct words){""};
}

struct words marked_time(const struct amount *amount, const struct profile *profile)
{
    return words_of(
        g_strconcat(*doubt_words(amount, profile).text ? "~" : "", TIME(amount->ms), NULL));
}

char *site_tail(const struct profile *profile, struct site site)
{
    GString *tail = g_string_new(NULL);
    if (site.origin != PROFILE_NONE)
        g_string_append_printf(tail, " ⋯ %s", function_name(profile, site.caller));
    if (site.call != PROFILE_NONE)
        g_string_append_printf(tail, " → %s", function_name(profile, site.call));
    return g_string_free(tail, false);
}

const char *role_name(enum wait_role role)
{
    static const char *const names[ROLE_COUNT] = {[ROLE_IDLE] = "idle", [ROLE_PARENT] = "parent"};
    return names[role];
}

double path_explained_percent(const struct path_parties *path)
{
    return floor(100 * path->explained / path->length + 1e-6);
}

char *party_title(const struct party *party)
{
    return party->threads->len == 1
               ? g_strdup(party->name)
               : g_strdup_printf("%s, %u in turn", party->name, party->threads->len);
}
