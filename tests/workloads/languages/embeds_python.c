/* Loads the libpython that it is given, long after it has started, and runs a script in it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    void *library = count > 1 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    int (*run)(int, char **) = dlsym(library, "Py_BytesMain");
    return run(count - 2, arguments + 2);
}
