/* Runs and sleeps below a page of its own stack that cannot be read. */
#include <sys/mman.h>

#include "check.h"

static FRAME void below_the_guard(void)
{
    sampled_work();
    usleep(5000);
}

int main(void)
{
    size_t page = getpagesize();
    char room[2 * page];
    char *guard = room + (-(size_t)room & (page - 1));
    CHECK(mprotect(guard, page, PROT_NONE) == 0);
    below_the_guard();
    return mprotect(guard, page, PROT_READ | PROT_WRITE);
}
