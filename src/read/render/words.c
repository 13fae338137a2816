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
    static const char *const names[ROLE_COUNT] = {
        [ROLE_IDLE] = "idle", [ROLE_PARENT] = "parent", [ROLE_SETAE] = "profiler"};
    return names[role];
}

double path_explained_percent(const struct path_parties *path)
{
    return floor(100 * path->explained / path->length + 1e-6);
}

char *party_title(const struct party *party)
{
    return party->turns == 1 ? g_strdup(party->name)
                             : g_strdup_printf("%s, %u in turn", party->name, party->turns);
}

struct words estimate_words(struct estimate estimate)
{
    /* A replay is not so exact that a narrower range would tell anything. */
    const double noise = 0.04;
    struct words words;
    if (estimate.high - estimate.low <= fmax(noise * estimate.high, 1))
        return time_words((estimate.low + estimate.high) / 2);
    if (estimate.low <= noise * estimate.high)
        g_snprintf(words.text, sizeof words.text, "up to %s", TIME(estimate.high));
    else
        g_snprintf(words.text, sizeof words.text, "%s to %s", TIME(estimate.low),
                   TIME(estimate.high));
    return words;
}

const char *build_bound_name(enum bound bound)
{
    return bound == BOUND_BY_CPUS ? "CPUs" : bound == BOUND_BY_SLOTS ? "job slots" : "dependencies";
}

const char *limit_name(struct limit limit)
{
    return limit.bound == BOUND_BY_CHAIN ? limit.name : build_bound_name(limit.bound);
}

char *unexplained_memory_text(const struct memory_use *memory)
{
    const struct profile_process *worst = memory->unexplained.worst;
    if (!worst)
        return NULL;
    unsigned others = memory->unexplained.processes - 1;
    g_autofree char *more = others ? g_strdup_printf(" and %u more", others) : g_strdup("");
    return g_strdup_printf(
        "%s of the %s resident in %s (%d)%s is unexplained: no sample stands for "
        "it. It may be stacks, static data, free space that an allocator keeps, "
        "or a heap that cannot be seen.",
        BYTES(memory->unexplained.bytes), BYTES(memory->unexplained.resident), worst->name,
        worst->pid, more);
}

char *uncounted_io_text(const struct file_row *row)
{
    if (row->read + row->written)
        return g_strdup_printf(
            "%s of files were mapped into memory. What was read or written there "
            "is in none of these figures.",
            BYTES(row->read + row->written));
    return g_strdup_printf("The program has used %.*s. What that read or wrote is in none of these "
                           "figures.",
                           (int)strcspn(row->path + 1, "]"), row->path + 1);
}

char *build_state_text(const struct build_figures *build)
{
    if (build->slots == 1)
        return g_strdup_printf("%u jobs, one at a time", build->jobs);
    return g_strdup_printf("%u jobs in %u slots, bound by %s; serial tail %s", build->jobs,
                           build->slots, build_bound_name(build->bound), TIME(build->serial_tail));
}

char *build_outlook_text(const struct build_figures *build)
{
    unsigned more = 2 * build->slots;
    if (build->with_cpus.high <= 1.1 * build->with_slots.high + 1)
        return g_strdup_printf("%u at once would save %s", more, ESTIMATE(build->with_slots));
    return g_strdup_printf("%u at once would save %s; with a CPU each, %s", more,
                           ESTIMATE(build->with_slots), ESTIMATE(build->with_cpus));
}
