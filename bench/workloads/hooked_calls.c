/* What the hooks stand in front of most often: the median of many batches, in nanoseconds. */
#include "check.h"

#define BATCHES 201

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];

static void lock_and_unlock(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static void round_trip(void)
{
    char byte = 0;
    CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
}

static void *echo(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1;)
        CHECK(write(back[1], &byte, 1) == 1);
    return unused;
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median_cost(void (*call)(void), int calls)
{
    double costs[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = wall_ms();
        for (int i = 0; i < calls; i++)
            call();
        costs[batch] = (wall_ms() - start) * 1e6 / calls;
    }
    qsort(costs, BATCHES, sizeof *costs, compare);
    return costs[BATCHES / 2];
}

int main(void)
{
    CHECK(pipe(there) == 0 && pipe(back) == 0);
    start_thread(echo, NULL);
    report("lock", median_cost(lock_and_unlock, 10000));
    report("trip", median_cost(round_trip, 200));
    return 0;
}
