/* Threads that block on a pipe, a socket, a mutex, a thread and a child. Prints what they wait on.
 */
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static int pipe_ends[2], socket_ends[2];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_t threads[4];

static void *on_pipe(void *unused)
{
    char byte;
    prctl(PR_SET_NAME, "on-pipe");
    report("reader", gettid());
    return read(pipe_ends[0], &byte, 1) ? unused : NULL;
}

static void *on_socket(void *unused)
{
    prctl(PR_SET_NAME, "on-socket");
    poll(&(struct pollfd){socket_ends[0], POLLIN, 0}, 1, -1);
    return unused;
}

static void *on_mutex(void *unused)
{
    prctl(PR_SET_NAME, "on-mutex");
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void *on_thread(void *unused)
{
    prctl(PR_SET_NAME, "on-thread");
    pthread_join(threads[0], NULL);
    return unused;
}

static void report_inode(const char *key, int descriptor)
{
    struct stat status;
    fstat(descriptor, &status);
    report(key, status.st_ino);
}

int main(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(sleep_ms(400) < 0);
    if (pipe(pipe_ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends))
        return 1;
    report("pid", getpid());
    report("child", child);
    report("mutex", (uintptr_t)&mutex);
    report_inode("pipe", pipe_ends[0]);
    report_inode("socket", socket_ends[0]);

    void *(*bodies[])(void *) = {on_pipe, on_socket, on_mutex, on_thread};
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, bodies[i], NULL);
    waitpid(child, NULL, 0);
    pthread_mutex_unlock(&mutex);
    close(pipe_ends[1]);
    close(socket_ends[1]);
    for (int i = 1; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
