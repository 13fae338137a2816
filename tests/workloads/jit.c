/* Works under code that it makes itself. Usage: jit fresh|stale|none, for its perf map. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utime.h>

#include "workload.h"

/* Sets up a frame record, and calls its argument. */
#ifdef __x86_64__
static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

FRAME static void called_from_jit(void)
{
    burn(60);
}

static void write_map(const void *start, int is_stale)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%p %zx replaced\nnot a line\n", start, sizeof code);
    fprintf(map, "%lx %zx JS:*compiled app.js:3\n", (unsigned long)start, sizeof code);
    fclose(map);
    if (is_stale)
        utime(path, &(struct utimbuf){0});
}

FRAME int main(int argc, char **argv)
{
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    if (argc != 2 || mprotect(page, 4096, PROT_READ | PROT_EXEC) != 0)
        return 1;
    if (strcmp(argv[1], "none") != 0)
        write_map(page, strcmp(argv[1], "stale") == 0);
    ((void (*)(void (*)(void)))page)(called_from_jit);
    return 0;
}
