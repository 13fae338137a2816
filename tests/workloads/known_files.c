/* [CALLS [kill]]: uses files in the working directory; test_files.py has the table. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define EXPECT(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static char block[1 << 16];
static long calls;

FRAME static void plain(void)
{
    int file = open("plain", O_RDWR | O_CREAT, 0600);
    EXPECT(write(file, block, 5000) == 5000 && fsync(file) == 0);
    EXPECT(pread(file, block, sizeof block, 1000) == 4000);
    EXPECT(pwritev(file, &(struct iovec){block, 300}, 1, 0) == 300);
    int copy = open("copy", O_WRONLY | O_CREAT, 0600);
    EXPECT(copy_file_range(file, &(off_t){0}, copy, NULL, 700, 0) == 700);
    EXPECT(sendfile(copy, file, &(off_t){0}, 50) == 50);
    close(copy);

    /* A close that no hook sees, after which the number is a pipe's. */
    int ends[2];
    EXPECT(syscall(SYS_close_range, file, file, 0) == 0 && pipe(ends) == 0 && ends[0] == file);
    EXPECT(write(ends[1], block, 999) == 999 && read(ends[0], block, 999) == 999);
}

FRAME static void buffered(void)
{
    FILE *stream = fopen("buffered", "w+");
    for (int i = 0; i < 8192; i++)
        EXPECT(fwrite(block, 100, 1, stream) == 1);
    rewind(stream);
    while (getc(stream) != EOF)
        continue;
    fclose(stream);
}

FRAME static void searching(void)
{
    struct stat status;
    EXPECT(open("./absent", O_RDONLY) < 0 && errno == ENOENT);
    EXPECT(stat("absent", &status) < 0 && !fopen("absent", "r") && errno == ENOENT);
    const char *volatile nowhere = (const char *)8;
    EXPECT(open(nowhere, O_RDONLY) < 0 && errno == EFAULT);
    EXPECT(stat(nowhere, &status) < 0 && errno == EFAULT);
    errno = EDOM;
    EXPECT(stat("plain", &status) == 0 && errno == EDOM);
}

/* The second may get the first's inode and descriptor. */
FRAME static void temporary(const char *name, ssize_t size)
{
    int file = creat(name, 0600);
    EXPECT(write(file, block, size) == size && close(file) == 0 && unlink(name) == 0);
}

FRAME static void *flood(void *file)
{
    for (long i = 0; i < calls; i++)
        EXPECT(write(*(int *)file, block, 3) == 3);
    return NULL;
}

/* A mebibyte that passes libc's wrappers by. */
FRAME static void behind_the_back(void)
{
    int file = open("/dev/null", O_WRONLY);
    for (int i = 0; i < 16; i++)
        EXPECT(syscall(SYS_pwritev, file, &(struct iovec){block, sizeof block}, 1, 0, 0) > 0);
}

int main(int count, char **arguments)
{
    calls = count > 1 ? atol(arguments[1]) : 0;
    plain();
    buffered();
    searching();
    temporary("first", 10);
    temporary("second", 20);
    behind_the_back();

    int file = open("flooded", O_WRONLY | O_CREAT | O_APPEND, 0600);
    pthread_t thread;
    pthread_create(&thread, NULL, flood, &file);
    flood(&file);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        flood(&file);
        if (count > 2)
            raise(SIGKILL);
        _exit(0);
    }
    wait(NULL);
}
