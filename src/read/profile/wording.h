/* The sentences for findings and clues. Every result is newly allocated. */
#pragma once

#include "read/profile/findings.h"

char *finding_text(const struct profile *profile, const struct profile_finding *finding);

/* For a marker's value: a thread, or why one was kept from the CPU. */
char *clues_text(const struct profile *profile, struct clue_span clues);

/* How to see inside a region such as [Java heap]. A constant; NULL for any other name. */
const char *heap_dump_advice(const char *region);

/* "encoder (4310)", "worker (4312, a thread of encoder)", or for PROFILE_NONE "another thread". */
char *thread_title(const struct profile *profile, uint32_t thread);
