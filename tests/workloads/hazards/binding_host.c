/* Finds a plugin by its own RUNPATH, and runs it twice: with RTLD_DEEPBIND, or in a namespace. */
#include <dlfcn.h>

#include "check.h"

int main(int count, char **arguments)
{
    for (int i = 0; i < 2 && count > 1; i++) {
        void *plugin = *arguments[1] == 'n' ? dlmopen(LM_ID_NEWLM, "libbound.so", RTLD_NOW)
                                            : dlopen("libbound.so", RTLD_LAZY | RTLD_DEEPBIND);
        CHECK(plugin && !dlsym(plugin, "absent") && dlerror() && dlsym(RTLD_NEXT, "puts"));
        ((void (*)(void))dlsym(plugin, "run"))();
        CHECK(dlclose(plugin) == 0);
    }
    return 0;
}
