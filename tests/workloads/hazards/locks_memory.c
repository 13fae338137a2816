/* Locks all its memory, within the limit that ordinary users have by default. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "check.h"

int main(void)
{
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 << 20, 8 << 20});
    printf("mlockall gave %d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
    sampled_work();
    return 0;
}
