/* `stencil [FUNCTION TIMES]`: OpenMP rounds of two unequal halves, and a serial step. */
#include <omp.h>

#include "check.h"

static char **words;

static inline __attribute__((always_inline)) void toil(const char *function, double length)
{
    burn(words[1] && strcmp(words[1], function) == 0 ? length / strtod(words[2], NULL) : length);
}

/* clang-format off */
static FRAME void interior(void) { toil(__func__, 3); }
static FRAME void border(void) { toil(__func__, 2); }
static FRAME void exchange(void) { toil(__func__, 1); }
/* clang-format on */

int main(int argc, char **argv)
{
    CHECK(argc == 1 || argc == 3);
    words = argv;
    for (int round = 0; round < 220; round++) {
#pragma omp parallel num_threads(2)
        omp_get_thread_num() ? interior() : border();
        exchange();
    }
    return 0;
}
