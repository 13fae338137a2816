/*
 * Works, execs itself (or with "then PROGRAM" another build of it), and works again. With
 * -DLIBRARY, a library that takes long to load.
 */
#include "check.h"

#ifdef LIBRARY

static __attribute__((constructor)) void load(void)
{
    report("loading", burn(50));
}

#else

static FRAME void old_image(void)
{
    report("old_image", burn(50));
}

static FRAME void new_image(void)
{
    report("new_image", burn(50));
}

int main(int argc, char **argv)
{
    if (argc == 2) {
        new_image();
        return 0;
    }
    old_image();
    return execl(argv[argc - 1], argv[argc - 1], "again", NULL);
}

#endif
