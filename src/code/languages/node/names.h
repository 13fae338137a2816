/* V8's names for functions and scripts, and those in a perf map, such as "JS:*parse
 * /src/parser.js:10:15". */
#pragma once

#include "code/languages/commons.h"

enum v8_code {
    V8_HELPER, /* a builtin, a bytecode's handler, a regular expression... */
    V8_INTERPRETED_FUNCTION,
    V8_BASELINE_FUNCTION,
    V8_OPTIMIZED_FUNCTION,
};

enum v8_code v8_code_kind(const char *name);

/* Newly allocated. A file's URL becomes its path. */
char *v8_script_path(const char *name);

/* With V8's own name and file, either of which may be empty. A script's own code has no name. */
struct script_function *v8_named_function(struct script_commons *commons, const char *name,
                                          const char *file, uint32_t line);

/* NULL for a helper. It lives as those of commons_function() do. */
struct script_function *v8_function(struct script_commons *commons, const char *name);
