/* Starts its own recording. A plugin that is loaded afterwards frees half of what it keeps. */
#include <dlfcn.h>
#include <setae.h>
#include <stdlib.h>

#include "workload.h"

#ifdef PLUGIN
void release(void *block)
{
    free(block);
    __asm__ volatile("");
}
#else
FRAME static void *keep(void)
{
    SETAE_LABEL("loading");
    return malloc(8 << 20);
}

int main(int count, char **arguments)
{
    if (count < 2 ||
        setae_start(&(struct setae_options){.output = "profile.json.gz", .features = "memory"}))
        return 1;
    void (*release)(void *) = dlsym(dlopen(arguments[1], RTLD_LAZY), "release");
    release(keep());
    return !keep();
}
#endif
