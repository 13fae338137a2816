/*
 * Preloaded into `setae`, it keeps the number of bytes that malloc has given out in the file
 * "live_bytes". Unlike resident memory, that falls again when a backlog is over.
 */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>

#include "check.h"

static void *publish(void *unused)
{
    for (int file = open("live_bytes", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);; sleep_ms(20)) {
        struct mallinfo2 info = mallinfo2();
        char text[24];
        int size = snprintf(text, sizeof text, "%20zu", info.uordblks + info.hblkhd);
        CHECK(pwrite(file, text, size, 0) == size);
    }
    return unused;
}

static __attribute__((constructor)) void start(void)
{
    sigset_t all, before;
    if (strcmp(program_invocation_short_name, "setae") != 0)
        return;
    unsetenv("LD_PRELOAD");
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    start_thread(publish, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
