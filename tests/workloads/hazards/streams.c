/* Uses every kind of stream, and prints whatever a hook on them could disturb. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define SHOW(call) (errno = EDOM, show(#call, (long)(call)))

static void show(const char *what, long result)
{
    printf("%s: %ld, errno %d\n", what, result, errno);
}

static void use_files(void)
{
    char text[3000] = "";
    FILE *file = fopen("streams.txt", "w+");
    SHOW(fwrite(text, 1, sizeof text, file));
    SHOW(fputs("one\ntwo\n", file) >= 0);
    SHOW(fseek(file, 0, SEEK_SET));
    SHOW(fgetc(file));
    SHOW(fread(text, 1, sizeof text, file));
    SHOW(ftell(file));
    SHOW(fread(text, 1, sizeof text, file));
    SHOW(feof(file));
    SHOW(freopen("/dev/full", "w", file) == file);
    SHOW(fputc('x', file));
    SHOW(fflush(file));
    SHOW(ferror(file));
    SHOW(close(fileno(file)));
    SHOW(fclose(file));
    SHOW(fopen("no/such/file", "r"));
    SHOW(fdopen(0, "?"));
    file = tmpfile();
    SHOW(fprintf(file, "%2000d", 1));
    SHOW(fclose(file));
    file = popen("echo child; exit 3", "r");
    SHOW(strcmp(fgets(text, sizeof text, file), "child\n"));
    SHOW(pclose(file));
    file = fmemopen(text, sizeof text, "r");
    SHOW(fgetc(file));
    SHOW(fclose(file));
}

static void ignore(int number)
{
    (void)number;
}

static void interrupt_a_read(void)
{
    int ends[2];
    SHOW(pipe(ends));
    FILE *silent = fdopen(ends[0], "r");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    SHOW(fgetc(silent));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

/* glibc cancels a thread there, and musl only at the next cancellation point. */
static void *read_while_cancelled(void *stream)
{
    pthread_cancel(pthread_self());
    fputc(fgetc(stream), stdout);
    pthread_testcancel();
    return NULL;
}

static void *write_without_the_lock(void *stream)
{
    putc_unlocked('x', (FILE *)stream);
    return NULL;
}

static void use_threads(void)
{
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, read_while_cancelled, fopen("/etc/passwd", "r"));
    pthread_join(thread, &result);
    SHOW(result == PTHREAD_CANCELED);
#ifndef __GLIBC__
    flockfile(stderr);
    pthread_create(&thread, NULL, write_without_the_lock, stderr);
    pthread_join(thread, NULL);
    funlockfile(stderr);
#else
    write_without_the_lock(stderr);
#endif
}

int main(void)
{
    use_files();
    /* Only a stdout that has found itself to be no terminal holds its lines back until now. */
    SHOW(write(STDOUT_FILENO, "unbuffered\n", 11));
    interrupt_a_read();
    use_threads();
    sampled_work();
    return 0;
}
