/* Burns CPU time in shares of 60, 30 and 10, sleeps, and waits for a mutex that a thread holds. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "workload.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

FRAME static double burn_sixty(double unit)
{
    return burn(6 * unit);
}

FRAME static double burn_thirty(double unit)
{
    return burn(3 * unit);
}

FRAME static double burn_ten(double unit)
{
    return burn(unit);
}

FRAME static double take_a_nap(void)
{
    return sleep_ms(300);
}

FRAME static double wait_for_mutex(void)
{
    double start = wall_ms();
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return wall_ms() - start;
}

static void *contend(void *unused)
{
    prctl(PR_SET_NAME, "contender");
    report("wait_for_mutex", wait_for_mutex());
    return unused;
}

int main(void)
{
    double sixty = 0, thirty = 0, ten = 0;
    for (int round = 0; round < 4; round++) {
        double unit = 17 + 2.3 * round;
        sixty += burn_sixty(unit);
        thirty += burn_thirty(unit);
        ten += burn_ten(unit);
    }
    report("burn_sixty", sixty);
    report("burn_thirty", thirty);
    report("burn_ten", ten);

    pthread_t contender;
    pthread_mutex_lock(&mutex);
    pthread_create(&contender, NULL, contend, NULL);
    report("take_a_nap", take_a_nap());
    sleep_ms(100);
    pthread_mutex_unlock(&mutex);
    pthread_join(contender, NULL);
    return 0;
}
