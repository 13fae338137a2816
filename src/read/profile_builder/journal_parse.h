/* Takes what is whole out of a journal of any version, which may be cut off or damaged. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/stored/journal_layout.h"

struct journal_contents {
    char *description;
    GPtrArray *chunks; /* GBytes, as history_take_chunks() gives them */
    uint64_t whole_from;
    uint64_t missing[JOURNAL_STREAMS]; /* the bytes of each stream that could not be used */
    uint64_t whole_until;              /* the last clock before any that SHARE_TIME is missing */
};

/* The caller frees the description and the chunks. Fails only if the header is of no use. */
bool journal_parse(const void *bytes, size_t size, struct journal_contents *contents,
                   GError **error);
