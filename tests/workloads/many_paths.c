/*
 * After one byte of input it looks for ever new files, which fills a recorder's memory, until its
 * input ends. Exits with 3.
 */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    printf("pid %d\n", getpid());
    fflush(stdout);
    if (getchar() == EOF)
        return 1;
    for (unsigned i = 0; i % 256 || poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1) == 0;
         i++) {
        char path[256];
        snprintf(path, sizeof path, "/no/such/directory/%0200u", i);
        if (access(path, F_OK) == 0)
            return 1;
    }
    return 3;
}
