#include "code/languages/language.h"

static const struct waiting_function waits[] = {
    {PURPOSE_WORK, "node::TaskQueue<*>::BlockingPop(*|node::*PlatformWorkerThread(*"},
    {0},
};

const struct standard_library node_library = {
    .files = "node:*", .waits = waits, .anonymous = "(anonymous)|(top level)"};
