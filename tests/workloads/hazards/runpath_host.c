/* Finds its plugin by its own RUNPATH, runs it briefly, and unloads it. */
#include <dlfcn.h>

#include "check.h"

int main(void)
{
    void *plugin = dlopen("libbrief.so", RTLD_NOW);
    CHECK(plugin);
    void (*work)(void) = (void (*)(void))dlsym(plugin, "plugin_work");
    work();
    CHECK(dlclose(plugin) == 0);
    puts("found");
    return 0;
}
