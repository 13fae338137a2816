/* Does its work on a thread that starts while 600 others live. */
#include "check.h"

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void *work(void *unused)
{
    sampled_work();
    return unused;
}

int main(void)
{
    for (int i = 0; i < 600; i++)
        start_thread(idle, NULL);
    join_thread(start_thread(work, NULL));
    return 0;
}
