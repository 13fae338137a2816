/* What the runtime and the recorder agree on about Node. */
#pragma once

#include <sys/stat.h>

/* node::Start(int, char **) */
#define NODE_SYMBOL "_ZN4node5StartEiPPc"

/* A perf map with this mode was made for the recorder alone, which removes it. */
#define OWN_PERF_MAP_MODE (S_IFREG | S_ISVTX | S_IRUSR | S_IWUSR)
