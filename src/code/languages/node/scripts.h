/* Turns a function's position in its script into a file and a line, through any source map. */
#pragma once

#include "code/languages/commons.h"
#include "code/languages/node/heap.h"

/* Those of one process. */
struct v8_scripts *v8_scripts_create(struct script_commons *commons);
void v8_scripts_destroy(struct v8_scripts *scripts);

/* Both notes must lie whole in memory. The result lives as those of commons_function() do. */
struct script_function *v8_scripts_function(struct v8_scripts *scripts, struct v8_reader *reader,
                                            const struct v8_note *script,
                                            const struct v8_note *function);
