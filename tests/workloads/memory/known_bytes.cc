/* Each function allocates a known number of MiB; test_memory.py has the table. */
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include "workload.h"

static const size_t MIB = 1 << 20;
static void *volatile sink;
static void *blocks[1 << 16];

struct alignas(256) Wide {
    char bytes[4096];
};

extern "C" {

FRAME void kept()
{
    for (size_t i = 0; i < 64 * MIB / 1000; i++)
        sink = malloc(1000);
}

FRAME void churned()
{
    for (size_t i = 0; i < 512 * MIB / 256; i++)
        free(sink = malloc(256));
}

/* Far more than can be a sample each. */
FRAME void flooded()
{
    for (size_t i = 0; i < 20000; i++)
        free(sink = malloc(2 * MIB));
}

FRAME void spike()
{
    free(sink = calloc(128, MIB));
}

FRAME void made_with_new()
{
    for (size_t i = 0; i < 16 * MIB / 4096; i++)
        sink = new char[4096];
    for (size_t i = 0; i < 16 * MIB / 4096; i++)
        delete static_cast<Wide *>(sink = new Wide);
}

FRAME void aligned()
{
    for (size_t i = 0; i < 8 * MIB / 4096; i++)
        sink = aligned_alloc(64, 4096);
    for (size_t i = 0; i < 8 * MIB / 4096; i++) {
        if (posix_memalign(blocks, 64, 4096) == 0)
            free(blocks[0]);
    }
}

FRAME void in_libc()
{
    static char text[4096];
    memset(text, 'x', sizeof text - 1);
    for (size_t i = 0; i < 16 * MIB / 4096; i++)
        sink = strdup(text);
}

FRAME void grown()
{
    void *block = realloc(nullptr, 4 * MIB);
    block = reallocarray(block, 8, MIB);
    static volatile size_t too_much = ~size_t(0) / 4;
    if (!realloc(sink = block, too_much))
        return;
    abort();
}

FRAME void handed_over()
{
    for (size_t i = 0; i < 32 * MIB / 4096; i++)
        blocks[i] = malloc(4096);
    std::thread([] {
        for (size_t i = 0; i < 32 * MIB / 4096; i++)
            free(blocks[i]);
    }).join();
}

FRAME void mapped()
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    char *start =
        static_cast<char *>(mmap(nullptr, 16 * MIB, PROT_READ | PROT_WRITE, flags, -1, 0));
    munmap(start + 4 * MIB, 6 * MIB);
    sink = mremap(start, 4 * MIB, 8 * MIB, MREMAP_MAYMOVE);
    sink = mmap(nullptr, 1024 * MIB, PROT_NONE, flags, -1, 0);
}

FRAME void before_fork()
{
    blocks[0] = malloc(8 * MIB);
}

FRAME void before_kill()
{
    free(blocks[0]);
    sink = malloc(4 * MIB);
    raise(SIGKILL);
}

FRAME void before_exec()
{
    sink = malloc(4 * MIB);
    execlp("true", "true", nullptr);
}
}

int main()
{
    kept();
    churned();
    made_with_new();
    aligned();
    in_libc();
    grown();
    handed_over();
    mapped();
    before_fork();
    for (auto child : {before_kill, before_exec}) {
        if (fork() == 0)
            child();
        wait(nullptr);
    }
    spike();
    flooded();
}
