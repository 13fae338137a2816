/*
 * Works under code that it makes itself, and gives the same address to `first`, `second` and
 * `never_called` in turn. Usage: jit live|late|stale|none|dump, for how it tells of the names.
 */
#include <fcntl.h>
#include <stdint.h>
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

static const char *mode;
static char *page;
static FILE *file;

FRAME static void under_first(void)
{
    burn(120);
}

FRAME static void under_second(void)
{
    burn(120);
}

static int is_mode(const char *name)
{
    return strcmp(mode, name) == 0;
}

/* Like V8's, the dump stays in its buffer until the end. */
static void tell(const char *name)
{
    struct {
        uint32_t type, size;
        uint64_t time, ids, virtual_address, address, code_size, index;
        char name[16], code[sizeof code];
    } load = {0,  sizeof load, wall_ms() * 1e6, 0, (uintptr_t)page, (uintptr_t)page, sizeof code, 0,
              "", ""};
    snprintf(load.name, sizeof load.name, "%s", name);
    if (is_mode("dump"))
        fwrite(&load, sizeof load, 1, file);
    else if (file)
        fprintf(file, "not a line\n%p %zx %s\n", page, sizeof code, name);
    if (is_mode("live"))
        fflush(file);
}

FRAME int main(int argc, char **argv)
{
    char path[64];
    mode = argv[argc - 1];
    snprintf(path, sizeof path, is_mode("dump") ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    if (!is_mode("none"))
        file = fopen(path, "w+");
    if (is_mode("dump")) {
        fwrite((uint32_t[10]){0x4a695444, 1, 40}, 40, 1, file);
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED)
            return 1;
    }
    page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    tell("first");
    if (is_mode("stale")) {
        fclose(file);
        file = NULL;
        utime(path, &(struct utimbuf){0});
    }
    if (mprotect(page, 4096, PROT_READ | PROT_EXEC) != 0)
        return 1;
    ((void (*)(void (*)(void)))page)(under_first);
    tell("second");
    ((void (*)(void (*)(void)))page)(under_second);
    tell("never_called");
    return 0;
}
