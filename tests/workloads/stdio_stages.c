/* Waits for a child through each kind of stream, and works inside libc on a thread meanwhile. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static int compare(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Perf events copy no further than a page that was never used, and printf leaves one unused. */
FRAME static void touch_stack(void)
{
    char room[32 << 10];
    explicit_bzero(room, sizeof room);
}

FRAME static void *sort_texts(void *unused)
{
    static char *texts[2000];
    touch_stack();
    for (double end = cpu_ms() + 300; cpu_ms() < end;) {
        for (int i = 0; i < 2000; i++) {
            if (asprintf(&texts[i], "%ld %f", random(), i / 7.0) < 0)
                abort();
        }
        qsort(texts, 2000, sizeof *texts, compare);
        for (int i = 0; i < 2000; i++)
            free(texts[i]);
    }
    return unused;
}

/* Its first line, its second and its closing each end a wait. */
static void write_slowly(FILE *stream)
{
    for (int i = 0; i < 2; i++) {
        sleep_ms(40);
        fputs("line\n", stream);
        fflush(stream);
    }
    sleep_ms(40);
    fclose(stream);
    sleep_ms(40);
    _exit(0);
}

FRAME static void read_all(FILE *stream)
{
    while (getc(stream) != EOF)
        continue;
}

/* Returns the end to read. */
static int start_writer(int uses_stdout)
{
    int ends[2];
    if (pipe(ends) != 0)
        abort();
    if (fork() == 0) {
        if (uses_stdout && dup2(ends[1], STDOUT_FILENO) >= 0)
            close(ends[1]);
        write_slowly(uses_stdout ? stdout : fdopen(ends[1], "w"));
    }
    close(ends[1]);
    return ends[0];
}

int main(int count, char **arguments)
{
    if (count > 1)
        write_slowly(stdout);
    char text[4096];
    dup2(start_writer(1), STDIN_FILENO);
    read_all(stdin);
    read_all(fdopen(start_writer(0), "r"));
    snprintf(text, sizeof text, "/dev/fd/%d", start_writer(0));
    read_all(fopen(text, "r"));
    snprintf(text, sizeof text, "/dev/fd/%d", start_writer(1));
    read_all(freopen(text, "r", stdin));
    snprintf(text, sizeof text, "exec '%s' child", arguments[0]);
    read_all(popen(text, "r"));

    pthread_t thread;
    pthread_create(&thread, NULL, sort_texts, NULL);
    pthread_join(thread, NULL);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
