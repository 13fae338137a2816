#include <errno.h>

#include "program/preload/hooks.h"
#include "program/runtime/safe/symbols.h"

struct originals originals;

/* Under an old libc, a program without libpthread may find our pthread_create() and call it. */
static int missing(void)
{
    return ENOSYS;
}

void *original_find(void *_Atomic *original, const char *name)
{
    void *function = symbol_find_next(name);
    /* musl leaves it to its loader to take a name that ends in 64 for the plain one. */
    char plain[16];
    char *end = copy_text(plain, name, sizeof plain - 1) - 1;
    if (!function && end - plain > 2 && end[-2] == '6' && end[-1] == '4') {
        end[-2] = '\0';
        function = symbol_find_next(plain);
    }
    *original = function;
    return function ?: (void *)missing;
}
