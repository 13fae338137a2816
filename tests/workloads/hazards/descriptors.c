/* Closes every descriptor, uses the numbers again, changes its user if it can, and forks. */
#include <fcntl.h>
#include <sys/resource.h>

#include "check.h"

int main(void)
{
    CHECK(dup(0) == 3);
    closefrom(3);
    int ends[2];
    CHECK(pipe2(ends, O_NONBLOCK) == 0 && ends[0] == 3 && write(ends[1], "mine", 4) == 4);
    CHECK(getuid() != 0 || setuid(65534) == 0);
    pid_t child = fork();
    if (child == 0) {
        sampled_work();
        _exit(dup(0));
    }
    CHECK(wait_for(child) == 5 << 8);

    /* With no descriptor and no file size to spare, a child must not care. */
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0);
    for (int limit = 8; limit >= 5; limit--) {
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, 8}) == 0);
        if ((child = fork()) == 0)
            _exit(burn(5) < 5);
        CHECK(wait_for(child) == 0);
    }
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){8, 8}) == 0);
    char text[8] = "";
    CHECK(read(ends[0], text, sizeof text) == 4);
    puts(text);
    return 0;
}
