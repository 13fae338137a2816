/* Addresses to functions, files, lines and inlined calls. */
#pragma once

#include "code/binary/store.h"
#include "code/symbols/query.h"

/* Strings may hold any bytes, and are valid only during the callback. */
struct symbol {
    uint64_t function_start;
    uint64_t function_size;                  /* 0 if unknown */
    const struct source_position *positions; /* the real function, then each call inlined in it */
    size_t position_count;                   /* at least 1 */
};

typedef void symbol_callback(void *context, size_t index, const struct symbol *symbol);

/*
 * Calls back once for each of the ascending `addresses`, also when the module cannot be read. The
 * module comes from the store if that still holds it, and otherwise from disk if the identity
 * matches. Returns NULL, or a newly allocated line on why names are missing that the user can act
 * on (a changed file, corrupt or unsupported debug data). Stripped code is no such problem.
 * `binaries` may be NULL.
 */
char *symbolize_module(struct binary_store *binaries, const struct module_identity *module,
                       const uint64_t *addresses, size_t count, symbol_callback *callback,
                       void *context);
