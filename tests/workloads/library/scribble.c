/* Writes random bytes over the memory that it shares with the recorder: scribble SEED */
#include <setae.h>

#include "check.h"

static int scribble(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    int found = 0;
    for (char line[512]; maps && fgets(line, sizeof line, maps);) {
        char *at = line;
        unsigned char *start = (unsigned char *)strtoul(at, &at, 16);
        if (!strstr(line, "memfd:setae"))
            continue;
        found++;
        for (int i = 0; i < 40; i++)
            start[random() % (i % 4 ? 8192 : 192)] = random();
    }
    CHECK(maps && fclose(maps) == 0);
    return found;
}

int main(int argc, char **argv)
{
    srandom(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 20; i++)
            SETAE_MARK("marker", .text = "text", .stack = i ? NULL : SETAE_HERE);
        CHECK(scribble() >= 2);
        burn(5);
    }
    return 0;
}
