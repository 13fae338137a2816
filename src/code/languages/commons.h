/* What all the runtimes of a recording share: a copy of each function, and notices. */
#pragma once

#include <glib.h>

#include "common/events/script.h"

struct script_commons {
    GHashTable *functions;
    GPtrArray *notices; /* ends in NULL */
};

void commons_init(struct script_commons *commons);
void commons_deinit(struct script_commons *commons);

/* The result lives until the next trim, unless the caller takes a reference. */
struct script_function *commons_function(struct script_commons *commons,
                                         enum script_language language, const char *name,
                                         const char *file, uint32_t line);
void commons_trim(struct script_commons *commons);

/* Tells the user, once, of frames that cannot be had. */
void commons_notice(struct script_commons *commons, const char *format, ...) G_GNUC_PRINTF(2, 3);
