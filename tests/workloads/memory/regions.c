/* Resident memory that malloc() did not give. test_memory.py has the sizes. */
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define MIB ((size_t)1 << 20)
#define WRITABLE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static char *volatile sink;
static char table[64 * MIB];

FRAME static void happens_to_reserve(void)
{
    char *start = mmap(NULL, 1024 * MIB, PROT_NONE, ANONYMOUS, -1, 0);
    mprotect(start, 64 * MIB, WRITABLE);
    memset(start, 1, 24 * MIB);
    memset(mmap(start + 512 * MIB, 64 * MIB, WRITABLE, ANONYMOUS | MAP_FIXED, -1, 0), 1, 16 * MIB);
    munmap(start + 768 * MIB, 256 * MIB);
    sink = memset(mmap(NULL, 1024 * MIB, WRITABLE, ANONYMOUS | MAP_NORESERVE, -1, 0), 1, 8 * MIB);
}

FRAME static void maps_a_page(void)
{
    sink = mmap(NULL, 4096, WRITABLE, ANONYMOUS, -1, 0);
}

FRAME static void remaps(void)
{
    sink = memset(mremap(sink, 4096, 16 * MIB, MREMAP_MAYMOVE), 1, 16 * MIB);
}

int main(int argc, char **argv)
{
    happens_to_reserve();
    maps_a_page();
    remaps();
    int file = open("mapped", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, 32 * MIB) < 0)
        return 1;
    sink = mmap(NULL, 32 * MIB, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    if (argc > 1 && strcmp(argv[1], "static") == 0)
        sink = memset(table, 1, sizeof table);
    /* A recorder that is held up at the exit has had other chances to look. */
    bool is_child = fork() == 0;
    usleep(300000);
    return !is_child && wait(NULL) < 0;
}
