/* What a program sees when allocations fail, and of the allocator's names. */
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <new>
#include <sys/mman.h>
#include <sys/resource.h>

static volatile size_t too_much = ~size_t(0) / 4;
static void *volatile sink;
static void (*volatile stored_free)(void *) = free;

static void show(const char *call, bool has_failed)
{
    printf("%s %d %d\n", call, has_failed, has_failed ? errno : 0);
    errno = 0;
}

int main()
{
    show("malloc", !(sink = malloc(too_much)));
    show("calloc", !(sink = calloc(too_much, too_much)));
    void *block = &block;
    printf("posix_memalign %d %d\n", posix_memalign(&block, 64, too_much),
           posix_memalign(&block, 3, 8 << 20));
    show("mmap",
         mmap(nullptr, too_much, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
    show("munmap", munmap(reinterpret_cast<void *>(1), 1) < 0);
    show("nothrow", !(sink = new (std::nothrow) char[too_much]));
    std::set_new_handler([] {
        puts("handler");
        std::set_new_handler(nullptr);
    });
    try {
        sink = new char[too_much];
    } catch (const std::bad_alloc &) {
        puts("bad_alloc");
    }
    errno = EDOM;
    free(sink = malloc(8 << 20));
    printf("errno %d, one free %d, mallocx %d\n", errno, stored_free == free,
           !!dlsym(RTLD_DEFAULT, "mallocx"));

    const rlimit limit = {512 << 20, 512 << 20};
    setrlimit(RLIMIT_AS, &limit);
    while ((sink = malloc(256 << 10)))
        continue;
    show("exhausted", true);
}
