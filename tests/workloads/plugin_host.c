/* For each argument: loads that library, runs it and unloads it. Prints where it was. */
#include <dlfcn.h>
#include <stdint.h>

#include "workload.h"

FRAME int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        double (*run)(void) = library ? dlsym(library, "plugin_run") : NULL;
        if (!run)
            return 1;
        printf("cpu%d %f\naddress%d %ju\n", i, run(), i, (uintmax_t)(uintptr_t)run);
        dlclose(library);
    }
    return 0;
}
