/* Any bytes as a JIT compiler's perf map, and as its jitdump. */
#include "code/binary/jit_formats.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t addresses[] = {0, 1, 0x1000, 0x1014, 0x7f0000001080, UINT64_MAX};
    FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
    if (!file)
        return 0;
    struct jit_table *table = jit_table_create();
    read_perf_map(&(struct jit_growth){file, 0, size, ANY_TIME}, table);
    read_jitdump(&(struct jit_growth){file, 0, size, .life = ANY_TIME}, table);
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
        const GPtrArray *found = jit_table_find(table, addresses[i], (struct period){100, 100});
        for (guint n = 0; n < found->len; n++) {
            const struct jit_entry *entry = found->pdata[n];
            g_assert_true(*entry->name && range_contains(entry->range, addresses[i]));
        }
    }
    jit_table_destroy(table);
    fclose(file);
    return 0;
}
