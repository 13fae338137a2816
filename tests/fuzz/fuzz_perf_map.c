/* Any bytes as a JIT compiler's /tmp/perf-PID.map. */
#include "code/symbols/sources.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t addresses[] = {0, 1, 0x1000, 0x1014, 0x7f0000001080, UINT64_MAX};
    FILE *map = size ? fmemopen((void *)data, size, "r") : NULL;
    if (!map)
        return 0;
    struct query query;
    query_init(&query, addresses, G_N_ELEMENTS(addresses));
    name_from_perf_map(&query, map);
    for (size_t i = 0; i < query.count; i++) {
        const struct answer *answer = &query.answers[i];
        g_assert_true(!answer->name ||
                      (*answer->name && range_contains(answer->function, addresses[i])));
    }
    query_deinit(&query);
    fclose(map);
    return 0;
}
