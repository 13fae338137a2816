/* Spends its time in a system call, and then in page faults. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

#define PHASE_MS 400
#define REGION_SIZE (1 << 20)

FRAME static double read_zeros(void)
{
    static char buffer[REGION_SIZE];
    int zeros = open("/dev/zero", O_RDONLY);
    double start = cpu_ms();
    while (cpu_ms() - start < PHASE_MS && read(zeros, buffer, sizeof buffer) > 0)
        continue;
    return cpu_ms() - start;
}

FRAME static double touch_pages(void)
{
    volatile char *region =
        mmap(NULL, REGION_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    double start = cpu_ms();
    while (cpu_ms() - start < PHASE_MS) {
        for (int at = 0; at < REGION_SIZE; at += 4096)
            region[at] = 1;
        madvise((void *)region, REGION_SIZE, MADV_DONTNEED);
    }
    return cpu_ms() - start;
}

int main(void)
{
    report("read_zeros", read_zeros());
    report("touch_pages", touch_pages());
    return 0;
}
