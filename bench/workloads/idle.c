/* idle THREADS MS BUSY: threads that sleep throughout, while the first one sleeps or spins. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "workload.h"

FRAME static void *wait_for_work(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    pthread_t thread;
    for (int left = atoi(argv[1]); left; left--)
        pthread_create(&thread, NULL, wait_for_work, NULL);
    if (atoi(argv[3]))
        burn(atoi(argv[2]));
    else
        sleep_ms(atoi(argv[2]));
    return 0;
}
