/* Does its work after main() has returned, in the last of its destructors. */
#include <setae.h>

#include "check.h"

static FRAME __attribute__((destructor(101))) void destroy(void)
{
    sleep_ms(100);
    SETAE_MARK("destroyed");
}

int main(void)
{
    return 3;
}
