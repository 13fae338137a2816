/* A fork that outlasts many sampling periods would start again after each signal, for ever. */
#include <sys/mman.h>

#include "check.h"

#define HEAP_SIZE (2ul << 30)

int main(void)
{
    char *heap = mmap(NULL, HEAP_SIZE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(heap != MAP_FAILED);
    /* It is the page tables that take the time, so the kernel's page of zeros will do. */
    madvise(heap, HEAP_SIZE, MADV_NOHUGEPAGE);
    heap[0] = 1;
    if (madvise(heap, HEAP_SIZE, MADV_POPULATE_READ) != 0) {
        for (size_t at = 0; at < HEAP_SIZE; at += 4096)
            (void)*(volatile char *)(heap + at);
    }
    for (int i = 0; i < 2; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(heap[0]);
        CHECK(wait_for(child) == 1 << 8);
    }
    sampled_work();
    puts("forked");
    return 0;
}
