/*
 * Files of conventions 1 and 2 have sentences where the model has clues. The threads that those
 * name are found again, so that a filter can leave them out.
 */
#pragma once

#include "read/profile/findings.h"

/* After the last thread. `tids` starts as NULL, and is kept between calls. */
struct clue_span clues_of_sentence(struct profile *profile, GHashTable **tids, const char *text);
