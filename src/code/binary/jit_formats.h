/* The two kinds of file in which JIT compilers name their code. Both are untrusted. */
#pragma once

#include <stdio.h>

#include "code/binary/jit_table.h"

/* What has been added to a file since it was last read. */
struct jit_growth {
    FILE *file;
    uint64_t start, end; /* offsets; reading moves `start` past all that is whole */
    struct period written;
    struct period life; /* of the process so far */
};

/* Both return false if the table is full. */

/* Lines of "START SIZE NAME". They have no times. */
bool read_perf_map(struct jit_growth *growth, struct jit_table *table);
/* Linux's tools/perf/Documentation/jitdump-specification.txt has the format. */
bool read_jitdump(struct jit_growth *growth, struct jit_table *table);
