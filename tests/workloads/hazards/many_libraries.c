/* many_libraries LIBRARY COUNT: opens so many copies of it, and works between and in the last. */
#include <dlfcn.h>

#include "check.h"

int main(int argc, char **argv)
{
    static char bytes[1 << 20];
    CHECK(argc == 3);
    FILE *original = fopen(argv[1], "r");
    size_t size = fread(bytes, 1, sizeof bytes, original);
    void *library = NULL;
    for (int i = atoi(argv[2]); i > 0; i--) {
        char path[32];
        snprintf(path, sizeof path, "./copy%d.so", i);
        FILE *copy = fopen(path, "w");
        CHECK(fwrite(bytes, 1, size, copy) == size && fclose(copy) == 0);
        CHECK((library = dlopen(path, RTLD_NOW)) != NULL);
        burn(1);
    }
    CHECK(library);
    ((void (*)(void))dlsym(library, "plugin_work"))();
    return 0;
}
