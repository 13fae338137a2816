/*
 * What the hooks stand in front of most often. Batches through them take turns with batches that
 * go straight to libc, so that both meet the same noise. Prints medians, in nanoseconds.
 */
#include <dlfcn.h>
#include <gnu/lib-names.h>

#include "check.h"

#define BATCHES 401

struct calls {
    int (*lock)(pthread_mutex_t *mutex);
    int (*unlock)(pthread_mutex_t *mutex);
    ssize_t (*read)(int descriptor, void *bytes, size_t size);
    ssize_t (*write)(int descriptor, const void *bytes, size_t size);
};

enum way {
    HOOKED,
    DIRECT,
    WAY_COUNT
};

static struct calls ways[WAY_COUNT];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];

static struct calls find_calls(void *library)
{
    return (struct calls){dlsym(library, "pthread_mutex_lock"),
                          dlsym(library, "pthread_mutex_unlock"), dlsym(library, "read"),
                          dlsym(library, "write")};
}

static void lock_and_unlock(unsigned char way)
{
    ways[way].lock(&mutex);
    ways[way].unlock(&mutex);
}

static void round_trip(unsigned char way)
{
    CHECK(ways[way].write(there[1], &way, 1) == 1 && ways[way].read(back[0], &way, 1) == 1);
}

static void *echo(void *unused)
{
    for (unsigned char way = HOOKED; ways[way].read(there[0], &way, 1) == 1;)
        CHECK(ways[way].write(back[1], &way, 1) == 1);
    return unused;
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median(double *values)
{
    qsort(values, BATCHES, sizeof *values, compare);
    return values[BATCHES / 2];
}

static double batch_cost(void (*call)(unsigned char way), enum way way, int calls)
{
    double start = wall_ms();
    for (int i = 0; i < calls; i++)
        call(way);
    return (wall_ms() - start) * 1e6 / calls;
}

static void measure(const char *name, void (*call)(unsigned char way), int calls)
{
    double direct[BATCHES], added[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        direct[batch] = batch_cost(call, DIRECT, calls);
        added[batch] = batch_cost(call, HOOKED, calls) - direct[batch];
    }
    printf("%s %f\n%s_added %f\n", name, median(direct), name, median(added));
}

int main(void)
{
    ways[HOOKED] = find_calls(RTLD_DEFAULT);
    ways[DIRECT] = find_calls(dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD));
    CHECK(pipe(there) == 0 && pipe(back) == 0);
    start_thread(echo, NULL);
    measure("lock", lock_and_unlock, 10000);
    /* Long enough for each batch to hold some of the calls that are picked for a report. */
    measure("trip", round_trip, 2000);
    return 0;
}
