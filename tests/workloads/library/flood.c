/* Emits COUNT markers for each line on its input, and says when it has. */
#include <setae.h>

#include "check.h"

int main(void)
{
    char line[32];
    report("pid", getpid());
    while (fgets(line, sizeof line, stdin)) {
        long count = strtol(line, NULL, 10);
        for (long i = 0; i < count; i++)
            SETAE_MARK("a marker whose long name makes it fill its ring after fewer of them than "
                       "a short one would");
        report("emitted", count);
    }
    return 0;
}
