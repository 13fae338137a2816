#include <errno.h>

#include "program/preload/hooks.h"
#include "program/runtime/symbols.h"

struct originals originals;

/* Under an old libc, a program without libpthread may find our pthread_create() and call it. */
static int missing(void)
{
    return ENOSYS;
}

void *original_find(void *_Atomic *original, const char *name)
{
    void *function = symbol_find_next(name);
    *original = function;
    return function ?: (void *)missing;
}
