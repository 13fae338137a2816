/*
 * Replaces its code with an anonymous copy, as those do that want huge pages, and then works for
 * as many milliseconds as the argument says. As a library, it does so for plugin_host.c.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

extern char code_start[] __asm__("_init") __attribute__((visibility("hidden")));
extern char code_end[] __asm__("_fini") __attribute__((visibility("hidden")));

FRAME static void hot_leaf(double milliseconds)
{
    burn(milliseconds);
}

FRAME static void copy_and_work(double milliseconds)
{
    char *text = (char *)((uintptr_t)code_start & ~(uintptr_t)4095);
    size_t size = (code_end - text + 4096) & ~(size_t)4095;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, text, size);
    /* Perf events tell of a change of protection, and not of a move. */
    if (mprotect(copy, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0 ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) != text ||
        mprotect(text, size, PROT_READ | PROT_EXEC) != 0)
        exit(1);
    report("copied", 1);
    hot_leaf(milliseconds);
}

FRAME double plugin_run(void)
{
    copy_and_work(150);
    return 0;
}

FRAME int main(int argc, char **argv)
{
    copy_and_work(strtod(argv[argc - 1], NULL));
    return 0;
}
