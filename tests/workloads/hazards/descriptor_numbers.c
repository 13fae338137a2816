/* Relies on being the only one to use descriptors, while other threads sleep, wake and spawn. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/eventfd.h>

#include "check.h"

static int event;

static void *doze(void *unused)
{
    for (eventfd_t count;; eventfd_read(event, &count)) {
        usleep(1500);
        eventfd_write(event, 1);
    }
    return unused;
}

static void *come_and_go(void *unused)
{
    usleep(1500);
    return unused;
}

static void *start_threads(void *unused)
{
    for (;;)
        join_thread(start_thread(come_and_go, NULL));
    return unused;
}

static int is_locked_by_parent(const char *path)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(open(path, O_RDONLY), F_GETLK, &lock) == 0 && lock.l_pid == getppid();
}

int main(int count, char **arguments)
{
    if (count > 1)
        return is_locked_by_parent(arguments[0]);
    int own_file = open(arguments[0], O_RDONLY);
    event = eventfd(0, EFD_SEMAPHORE);
    CHECK(fcntl(own_file, F_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0);
    pid_t child;
    CHECK(posix_spawn(&child, arguments[0], NULL, NULL, (char *[]){arguments[0], "child", NULL},
                      environ) == 0);
    CHECK(wait_for(child) == 1 << 8);

    for (int i = 0; i < 4; i++)
        start_thread(i ? doze : start_threads, NULL);
    for (double end = wall_ms() + 700; wall_ms() < end;)
        CHECK(dup(0) == event + 1 && close(event + 1) == 0);
    sampled_work();
    return 0;
}
