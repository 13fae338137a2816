/* The calls that wait keep their results, errno, cancellation and signals, however long they take.
 */
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "check.h"

static int ends[2];
static sem_t semaphore;
static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

static void wait_in(intptr_t call)
{
    char byte;
    if (call == 0)
        CHECK(read(ends[0], &byte, 1) < 0);
    else if (call == 1)
        poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
    else if (call == 2)
        sem_wait(&semaphore);
    else if (call == 3)
        sleep(100);
    else if (call == 4)
        fgetc(fdopen(dup(ends[0]), "r"));
    else
        pthread_cond_wait(&condition, &mutex);
}

static void unlock(void *unused)
{
    CHECK(pthread_mutex_unlock(&mutex) == 0 && !unused);
}

static void *be_cancelled(void *call)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, NULL);
    wait_in((intptr_t)call);
    pthread_cleanup_pop(0);
    return NULL;
}

static void *lock_while_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static sigjmp_buf way_out;
static volatile int leaves;

static void on_alarm(int number)
{
    if (leaves)
        siglongjmp(way_out, number);
}

static void alarm_soon(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
}

static void check_bad_arguments(void)
{
    void *volatile bad = (void *)8;
    int set = epoll_create1(0), file = open("/dev/null", O_RDWR);
    CHECK(poll(bad, 1, 2) == -1 && errno == EFAULT);
    CHECK(select(1, bad, NULL, NULL, NULL) == -1 && errno == EFAULT);
    CHECK(epoll_ctl(set, EPOLL_CTL_ADD, ends[0], bad) == -1 && errno == EFAULT);
    CHECK(fcntl(file, F_SETLK, bad) == -1 && errno == EFAULT);
    CHECK(connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)bad, 16) == -1 &&
          errno == EFAULT);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, bad) == -1 && errno == EFAULT);
    CHECK(pipe(bad) == -1 && errno == EFAULT);
    CHECK(write(-1, "", 1) == -1 && errno == EBADF && flock(-1, LOCK_UN) == -1 && errno == EBADF);
    CHECK(close(-1) == -1 && errno == EBADF && accept(file, NULL, NULL) == -1 && errno == ENOTSOCK);
}

int main(void)
{
    CHECK(pipe(ends) == 0 && sem_init(&semaphore, 0, 0) == 0);
    for (intptr_t call = 0; call < 6; call++) {
        pthread_t thread = start_thread(be_cancelled, (void *)call);
        sleep_ms(5);
        CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
    }
    pthread_mutex_lock(&mutex);
    CHECK(pthread_mutex_lock(&mutex) == EDEADLK);
    pthread_t thread = start_thread(lock_while_cancelled, NULL);
    sleep_ms(20);
    pthread_mutex_unlock(&mutex);
    CHECK(join_thread(thread) == NULL);

    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    alarm_soon();
    for (volatile intptr_t call = 0; call < 5; call++) {
        wait_in(call);
        CHECK(errno == EINTR);
        if (!sigsetjmp(way_out, 1)) {
            leaves = 1;
            wait_in(call);
        }
        leaves = 0;
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);

    errno = EDOM;
    CHECK(usleep(3000) == 0 && poll(NULL, 0, 3) == 0 && write(ends[1], "x", 1) == 1);
    CHECK(close(dup(ends[1])) == 0 && errno == EDOM);
    check_bad_arguments();
    sampled_work();
    puts("unharmed");
    return 0;
}
