#include <string.h>

#include "code/binary/locate.h"
#include "code/symbols/kernel_table.h"
#include "code/symbols/sources.h"

/* Past this, an address is taken to be in code that the kernel does not list. */
#define FUNCTION_SIZE_LIMIT (128 << 10)

char *name_kernel(struct query *query, const struct module_identity *module)
{
    g_autofree char *boot_id = locate_boot_id();
    if (!*boot_id || strcmp(boot_id, module->build_id) != 0)
        return g_strdup("no names for the kernel: this is another machine, or it has rebooted");
    struct address_range wanted = {query->addresses[0], query->addresses[query->count - 1] + 1};
    g_autoptr(GBytes) table = kernel_table_load(boot_id, wanted);
    if (!table)
        return g_strdup("no names for the kernel: /proc/kallsyms hides its addresses from this "
                        "user (see kernel.kptr_restrict)");

    for (size_t i = 0; i < query->count; i++) {
        uint64_t start;
        const char *name = kernel_table_find(table, query->addresses[i], &start);
        if (name && query->addresses[i] - start < FUNCTION_SIZE_LIMIT) {
            query->answers[i].name = query_readable_name(query, name);
            query->answers[i].function = (struct address_range){start, start};
        }
    }
    return NULL;
}
