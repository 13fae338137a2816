/* Passes bytes quickly through one pipe, by many different pairs of descriptors in turn. */
#include "check.h"

int main(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    for (int pair = 0; pair < 32; pair++) {
        int writer = dup(ends[1]);
        char byte = 0;
        for (int i = 0; i < 4000; i++)
            CHECK(write(writer, &byte, 1) == 1 && read(ends[0], &byte, 1) == 1);
    }
    return 0;
}
