/* Moves bytes without read() and write(). It prints what each call returned. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SIZE (2 << 20)
#define UNAVAILABLE 77

int io_uring_queue_init(unsigned entries, void *ring, unsigned flags);
void io_uring_queue_exit(void *ring);

static char bytes[SIZE];

static void show(long result)
{
    printf("%ld %d\n", result < 0 ? -1 : result, errno);
    errno = EDOM;
}

static int splices(int from)
{
    int to = open("copy", O_WRONLY | O_CREAT, 0600), ends[2];
    show(syscall(SYS_pwrite64, from, bytes, SIZE, 0));
    show(pipe(ends));
    for (ssize_t size; (size = splice(from, NULL, ends[1], NULL, 4096, 0)) > 0;)
        splice(ends[0], NULL, to, NULL, size, 0);
    show(lseek(to, 0, SEEK_END));
    show(splice(from, NULL, to, NULL, 1, 0));
    usleep(250000); /* for the kernel's count, should the recorder be held up at the exit */
    return 0;
}

static int maps(int file)
{
    show(ftruncate(file, SIZE));
    show(mmap(NULL, SIZE, PROT_READ, MAP_SHARED, -1, 0) == MAP_FAILED);
    show(munmap(memset(mmap(NULL, SIZE, PROT_WRITE, MAP_SHARED, file, 0), 1, SIZE), SIZE));
    return 0;
}

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];
    int file = open("source", O_RDWR | O_CREAT, 0600);
    errno = EDOM;
    if (strcmp(way, "splice") == 0)
        return splices(file);
    if (strcmp(way, "mmap") == 0)
        return maps(file);
    long ring[64] = {0}, result = -1;
    if (strcmp(way, "aio") == 0)
        result = syscall(SYS_io_setup, 4, ring);
    if (strcmp(way, "syscall") == 0)
        result = close(syscall(SYS_io_uring_setup, 4, ring));
    if (strcmp(way, "held") == 0 && (result = syscall(SYS_io_uring_setup, 4, ring)) >= 0) {
        result = mmap(NULL, 4096, PROT_READ, MAP_SHARED, result, 0) == MAP_FAILED ? -1 : 0;
        usleep(600000);
    }
#ifdef LIBURING
    if (strcmp(way, "liburing") == 0 && (result = io_uring_queue_init(4, ring, 0)) == 0)
        io_uring_queue_exit(ring);
#endif
    show(result);
    return result < 0 ? UNAVAILABLE : 0;
}
