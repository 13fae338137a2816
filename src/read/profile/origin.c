#include "read/profile/origin.h"

#include <math.h>
#include <string.h>

char *origin_text(const char *host, double rank)
{
    if (isnan(rank))
        return g_strdup(host ? host : "");
    return g_strdup_printf("%s%srank %.0f", host ? host : "", host ? ", " : "", rank);
}

static char *tag_of(const struct profile_process *process)
{
    g_autofree char *origin = origin_text(process->host, process->rank);
    return *origin ? g_strdup_printf(" (%s)", origin) : g_strdup("");
}

char *process_untagged_name(const struct profile_process *process)
{
    g_autofree char *tag = tag_of(process);
    const char *name = process->name ? process->name : "";
    return g_strndup(name, strlen(name) - (g_str_has_suffix(name, tag) ? strlen(tag) : 0));
}

char *process_tagged_name(const struct profile_process *process)
{
    g_autofree char *name = process_untagged_name(process), *tag = tag_of(process);
    return g_strconcat(name, tag, NULL);
}
