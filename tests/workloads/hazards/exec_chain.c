/* Execs itself again and again while its timer is due: a signal must not follow it and kill. */
#include "check.h"

int main(int argc, char **argv)
{
    long left = argc > 1 ? strtol(argv[1], NULL, 10) : 40;
    burn(1);
    char next[24];
    snprintf(next, sizeof next, "%ld", left - 1);
    if (left)
        CHECK(execl(argv[0], argv[0], next, NULL) == 0);
    sampled_work();
    puts("survived");
    return 0;
}
