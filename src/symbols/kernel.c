/* Kernel names from /proc/kallsyms, which gives each symbol's start and no size. */
#include <stdlib.h>
#include <string.h>

#include "binary/locate.h"
#include "symbols/sources.h"

/* Past this, an address is taken to be in code that the list leaves out. */
#define FUNCTION_SIZE_LIMIT (128 << 10)
#define NAME_ROOM 512 /* the kernel's own limit */

struct kernel_symbol {
    uint64_t address;
    char name[NAME_ROOM];
};

static bool names_function(char type, const char *name)
{
    return strchr("tTwW", type) && strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0;
}

/*
 * nearest[i] gets the last symbol after address i-1 and up to address i. The kernel formats each
 * line as it is read, which is slow, so this stops as soon as it can: the kernel proper comes first
 * and in order, and its modules follow in any order.
 */
static void scan(const struct query *query, FILE *list, struct kernel_symbol *nearest)
{
    g_autofree char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, list) > 0) {
        char *at;
        uint64_t address = strtoull(line, &at, 16);
        if (strlen(at) < 4 || at[1] == 'A' || at[1] == 'a')
            continue;
        if (!address && g_ascii_tolower(at[1]) == 't')
            return; /* the addresses are hidden from this user */
        char *name = at + 3, *name_end = name + strcspn(name, "\t\n");
        size_t index = query_first_from(query, address);
        if (index == query->count && *name_end != '\t' && nearest[0].address)
            return;
        if (index == query->count || address < nearest[index].address)
            continue;
        *name_end = '\0';
        nearest[index].address = address;
        g_strlcpy(nearest[index].name, names_function(at[1], name) ? name : "", NAME_ROOM);
    }
}

char *name_kernel(struct query *query, const struct module_identity *module)
{
    g_autofree char *boot_id = locate_boot_id();
    if (!*boot_id || strcmp(boot_id, module->build_id) != 0)
        return g_strdup("no names for the kernel: this is another machine, or it has rebooted");
    g_autofree struct kernel_symbol *nearest = g_new0(struct kernel_symbol, query->count);
    FILE *list = fopen("/proc/kallsyms", "re");
    if (list) {
        scan(query, list, nearest);
        fclose(list);
    }

    const struct kernel_symbol *last = NULL;
    for (size_t i = 0; i < query->count; i++) {
        last = nearest[i].address ? &nearest[i] : last;
        if (!last || !*last->name || query->addresses[i] - last->address >= FUNCTION_SIZE_LIMIT)
            continue;
        query->answers[i].name = query_readable_name(query, last->name);
        query->answers[i].function = (struct address_range){last->address, last->address};
    }
    return last ? NULL
                : g_strdup("no names for the kernel: /proc/kallsyms hides its addresses from this "
                           "user (see kernel.kptr_restrict)");
}
