#include "program/preload/hooks.h"
#include "program/runtime/caller.h"

struct originals originals;

void *original_find(void *_Atomic *original, const char *name)
{
    KEEP_ERRNO;
    void *function = dlsym(RTLD_NEXT, name);
    *original = function;
    return function;
}
