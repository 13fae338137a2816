#include "preload/hooks.h"
#include "runtime/caller.h"

struct originals originals;

void *original_find(void *_Atomic *original, const char *name)
{
    KEEP_ERRNO;
    return *original = dlsym(RTLD_NEXT, name);
}
