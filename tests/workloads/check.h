/* For test programs that judge their own run: a failed check names itself and ends the program. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __LINE__))

static inline __attribute__((noreturn)) void check_failed(const char *condition, int line)
{
    printf("line %d: %s is false (errno %d)\n", line, condition, errno);
    fflush(stdout);
    _exit(98);
}

static inline pthread_t start_thread(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
    return thread;
}

static inline void *join_thread(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

/* Never -1, which kill() would take to mean every process. */
static inline pid_t fork_child(void)
{
    pid_t child = fork();
    CHECK(child >= 0);
    return child;
}

static inline int wait_for(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

/* The tests look for this function in the profile, to see that sampling is still going on. */
static FRAME __attribute__((unused)) void sampled_work(void)
{
    burn(60);
}
