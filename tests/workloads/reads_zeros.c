/* Spends its time in the kernel. */
#include <fcntl.h>
#include <unistd.h>

#include "workload.h"

FRAME int main(void)
{
    static char buffer[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    for (double start = cpu_ms(); cpu_ms() - start < 60;) {
        if (read(fd, buffer, sizeof buffer) < 0)
            return 1;
    }
    return 0;
}
