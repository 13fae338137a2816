/*
 * A baton passes through each kind of wait, beside a busy decoy. Whoever has it works in a function
 * named after the way in which it came, and prints which thread it is and when it worked.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "check.h"

static void report_leg(const char *name, double start)
{
    printf("%s %d %.3f %.3f\n", name, gettid(), start, clock_ms(CLOCK_REALTIME));
    fflush(stdout);
}

#define TIMED(name, work)                        \
    static FRAME void name(void)                 \
    {                                            \
        double start = clock_ms(CLOCK_REALTIME); \
        work;                                    \
        report_leg(#name, start);                \
    }
#define LEG(way) TIMED(leg_##way, burn(60))
/* clang-format off */
LEG(first) LEG(pipe) LEG(stdio) LEG(pair) LEG(tcp) LEG(poll) LEG(epoll) LEG(signal) LEG(file_lock)
LEG(eventfd) LEG(mutex) LEG(condition) LEG(semaphore) LEG(futex) LEG(fork) LEG(exit) LEG(join)
TIMED(leg_timeout, sleep_ms(60))

static struct {
    pthread_barrier_t ready;
    pid_t signalled;
    atomic_uint ready_count;
} * shared;
/* clang-format on */
static int plain[2], streamed[2], pair[2], polled[2], tcp_listener, unix_listener, event;
static struct sockaddr_in tcp_address = {.sin_family = AF_INET};
static struct sockaddr_un unix_address = {AF_UNIX, "baton.socket"};
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static atomic_int word, is_signalled, is_over;

static void get_ready(void)
{
    pthread_barrier_wait(&shared->ready);
    shared->ready_count++;
}

static void take(int descriptor)
{
    char byte[8];
    CHECK(read(descriptor, byte, sizeof byte) > 0);
}

static void give(int descriptor)
{
    CHECK(write(descriptor, &(uint64_t){1}, 8) == 8);
}

static int connected(const void *address, socklen_t size)
{
    int end = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    CHECK(connect(end, (const struct sockaddr *)address, size) == 0);
    return end;
}

static void by_pipe(void)
{
    FILE *next = fdopen(streamed[1], "w");
    get_ready();
    take(plain[0]);
    leg_pipe();
    CHECK(fputs("baton\n", next) >= 0 && fflush(next) == 0);
}

static void by_stdio(void)
{
    char line[16];
    get_ready();
    CHECK(fgets(line, sizeof line, fdopen(streamed[0], "r")));
    leg_stdio();
    give(pair[1]);
}

static void by_pair(void)
{
    int next = connected(&tcp_address, sizeof tcp_address);
    get_ready();
    take(pair[0]);
    leg_pair();
    give(next);
}

static void by_tcp(void)
{
    int end = accept(tcp_listener, NULL, NULL);
    get_ready();
    take(end);
    leg_tcp();
    give(polled[1]);
}

static void by_poll(void)
{
    int next = connected(&unix_address, sizeof unix_address);
    get_ready();
    CHECK(poll((struct pollfd[]){{tcp_listener, POLLIN, 0}, {polled[0], POLLIN, 0}}, 2, -1) == 1);
    leg_poll();
    give(next);
}

static void by_epoll(void)
{
    int set = epoll_create1(0);
    struct epoll_event ready = {EPOLLIN, {.ptr = &set}};
    CHECK(epoll_ctl(set, EPOLL_CTL_ADD, accept(unix_listener, NULL, NULL), &ready) == 0);
    get_ready();
    CHECK(epoll_wait(set, &ready, 1, -1) == 1);
    leg_epoll();
    CHECK(shared->signalled > 0 && kill(shared->signalled, SIGUSR1) == 0);
}

static void by_signal(void)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    shared->signalled = getpid();
    int file = open("baton.lock", O_RDWR | O_CREAT, 0600);
    CHECK(flock(file, LOCK_EX) == 0);
    get_ready();
    CHECK(sigwaitinfo(&wanted, NULL) == SIGUSR1);
    leg_signal();
    flock(file, LOCK_UN);
}

static void by_file_lock(void)
{
    get_ready();
    CHECK(flock(open("baton.lock", O_RDWR), LOCK_EX) == 0);
    leg_file_lock();
    give(event);
}

static void *by_eventfd(void *unused)
{
    pthread_mutex_lock(&mutex);
    get_ready();
    take(event);
    leg_eventfd();
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void *by_mutex(void *unused)
{
    get_ready();
    pthread_mutex_lock(&mutex);
    leg_mutex();
    pthread_mutex_lock(&guard);
    is_signalled = 1;
    pthread_mutex_unlock(&guard);
    pthread_cond_signal(&condition);
    return unused;
}

static void *by_condition(void *unused)
{
    get_ready();
    pthread_mutex_lock(&guard);
    while (!is_signalled)
        pthread_cond_wait(&condition, &guard);
    leg_condition();
    sem_post(&semaphore);
    return unused;
}

static void *by_semaphore(void *unused)
{
    get_ready();
    sem_wait(&semaphore);
    leg_semaphore();
    word = 1;
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
    return unused;
}

static void *by_futex(void *unused)
{
    get_ready();
    while (!word)
        syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
    leg_futex();
    pid_t child = fork_child();
    if (child == 0) {
        leg_fork();
        _exit(0);
    }
    wait_for(child);
    leg_exit();
    return unused;
}

static FRAME void *decoy(void *unused)
{
    while (!is_over)
        burn(1);
    return unused;
}

static int listening(void *address, socklen_t size)
{
    int listener = socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)address, size) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)address, &size) == 0);
    return listener;
}

int main(void)
{
    void (*const processes[])(void) = {by_pipe, by_stdio, by_pair,   by_tcp,
                                       by_poll, by_epoll, by_signal, by_file_lock};
    void *(*const threads[])(void *) = {by_eventfd, by_mutex, by_condition, by_semaphore, by_futex};
    const unsigned process_count = sizeof processes / sizeof *processes,
                   thread_count = sizeof threads / sizeof *threads;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->ready, &attributes, process_count + thread_count + 1);
    CHECK(!pipe(plain) && !pipe(streamed) && !pipe(polled) &&
          !socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    tcp_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    tcp_listener = listening(&tcp_address, sizeof tcp_address);
    unlink(unix_address.sun_path);
    unix_listener = listening(&unix_address, sizeof unix_address);
    event = eventfd(0, 0);
    sem_init(&semaphore, 0, 0);

    for (unsigned i = 0; i < process_count; i++) {
        if (fork_child() == 0) {
            processes[i]();
            sleep_ms(30); /* so that its end wakes nobody */
            _exit(0);
        }
    }
    pthread_t last = start_thread(decoy, NULL);
    for (unsigned i = 0; i < thread_count; i++)
        last = start_thread(threads[i], NULL);
    get_ready();
    /* One that is slow to leave the barrier would find the baton there, and never wait. */
    while (shared->ready_count <= process_count + thread_count)
        sleep_ms(1);
    leg_first();
    give(plain[1]);
    join_thread(last);
    leg_join();
    leg_timeout();
    is_over = 1;
    return 0;
}
