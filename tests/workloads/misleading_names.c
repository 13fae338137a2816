/* Four threads that wait for a second, each in a function whose name suggests another kind. */
#include <pthread.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static int full[2], empty[2];
static char bytes[1 << 20];

/* These two are held up. */
KEPT static void *sit_idle(void *unused)
{
    pthread_mutex_lock(&held);
    return unused;
}

KEPT static void *take_a_break(void *unused)
{
    return write(full[1], bytes, sizeof bytes) ? unused : bytes;
}

/* These two have nothing to do. */
KEPT static void *lock_free_worker(void *unused)
{
    pthread_mutex_lock(&guard);
    pthread_cond_wait(&never, &guard);
    return unused;
}

KEPT static void *run_lock_manager(void *unused)
{
    return read(empty[0], bytes, 1) ? unused : bytes;
}

int main(void)
{
    void *(*const bodies[])(void *) = {sit_idle, take_a_break, lock_free_worker, run_lock_manager};
    if (pipe(full) || pipe(empty))
        return 1;
    pthread_mutex_lock(&held);
    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
        pthread_create(&(pthread_t){0}, NULL, bodies[i], NULL);
    sleep(1);
    return 0;
}
