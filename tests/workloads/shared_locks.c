/* A child waits in turn for a mutex, a condition and a semaphore that its parent has in shared
 * memory. */
#include <semaphore.h>
#include <sys/mman.h>

#include "check.h"

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    sem_t semaphore;
    volatile int stage;
} * shared;

static FRAME void for_mutex(void)
{
    shared->stage = 1;
    pthread_mutex_lock(&shared->mutex);
}

static FRAME void for_condition(void)
{
    shared->stage = 2;
    pthread_cond_wait(&shared->condition, &shared->mutex);
}

static FRAME void for_semaphore(void)
{
    shared->stage = 3;
    sem_wait(&shared->semaphore);
}

static FRAME void work_in_stage(int stage)
{
    while (shared->stage < stage)
        usleep(1000);
    burn(60);
}

int main(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t of_mutex;
    pthread_condattr_t of_condition;
    pthread_mutexattr_init(&of_mutex);
    pthread_condattr_init(&of_condition);
    pthread_mutexattr_setpshared(&of_mutex, PTHREAD_PROCESS_SHARED);
    pthread_condattr_setpshared(&of_condition, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&shared->mutex, &of_mutex);
    pthread_cond_init(&shared->condition, &of_condition);
    sem_init(&shared->semaphore, 1, 0);
    pthread_mutex_lock(&shared->mutex);
    pid_t child = fork_child();
    if (child == 0) {
        for_mutex();
        for_condition();
        for_semaphore();
        usleep(300000); /* the recorder looks whether its memory is shared */
        _exit(0);
    }
    work_in_stage(1);
    pthread_mutex_unlock(&shared->mutex);
    work_in_stage(2);
    pthread_mutex_lock(&shared->mutex);
    pthread_mutex_unlock(&shared->mutex);
    pthread_cond_signal(&shared->condition);
    work_in_stage(3);
    sem_post(&shared->semaphore);
    return wait_for(child);
}
