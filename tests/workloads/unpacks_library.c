/* Loads a library that is deleted even before that and runs it. */
#include <dlfcn.h>
#include <fcntl.h>

#include "check.h"

FRAME int main(int count, char **arguments)
{
    int file = count > 1 ? open(arguments[1], O_RDONLY) : -1;
    CHECK(file >= 0 && unlink(arguments[1]) == 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    double (*run)(void) = dlsym(dlopen(path, RTLD_NOW), "plugin_run");
    CHECK(run && close(file) == 0);
    for (int i = 0; i < 6; i++)
        run();
    return 0;
}
