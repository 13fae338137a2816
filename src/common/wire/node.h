/* What the runtime and the recorder agree on about Node. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* node::Start(int, char **) */
#define NODE_SYMBOL "_ZN4node5StartEiPPc"

/* A perf map with this mode was made for the recorder alone, which removes it. */
#define OWN_PERF_MAP_MODE (S_IFREG | S_ISVTX | S_IRUSR | S_IWUSR)

/* Those of Node 20 to 24. */
static inline bool v8_is_known(uint32_t major, uint32_t minor)
{
    return 100 * major + minor >= 1103 && 100 * major + minor <= 1306;
}
