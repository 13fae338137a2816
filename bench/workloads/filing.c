/* ROUNDS: opens a file, makes twenty small calls on it, and closes it. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "workload.h"

int main(int count, char **arguments)
{
    long rounds = count == 2 ? atol(arguments[1]) : 0;
    char block[512] = "";
    struct stat status;
    for (long round = 0; round < rounds; round++) {
        int file = open("file", O_RDWR | O_CREAT, 0600);
        for (int i = 0; i < 10; i++) {
            if (write(file, block, sizeof block) < 0 || pread(file, block, sizeof block, 0) < 0)
                return 1;
        }
        close(file);
        stat("absent", &status);
    }
    report("calls", (double)rounds * 23);
}
