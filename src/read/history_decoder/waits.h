/* A chunk's waits, and the words for what they were waiting for. */
#pragma once

#include "read/history_decoder/past.h"

/* Takes any entry, and ignores those that are not its business. */
void waits_read(struct past *past, const struct entry_header *entry);

/* As `object`, but "mutex table_lock" where the symbol is known. Newly allocated, or NULL. */
char *past_wait_title(const struct past_wait *wait);
