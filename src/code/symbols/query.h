/* The addresses of one module that are being named, and what each source has found for them. */
#pragma once

#include "code/binary/elf_file.h"

struct source_position {
    const char *function; /* demangled; "libfoo.so+0x1a40" for a function without a name */
    const char *file;     /* NULL if unknown */
    uint32_t line;        /* 0 if unknown */
    /* Where the function is declared: the same for all its addresses. NULL and 0 if unknown. */
    const char *function_file;
    uint32_t function_line;
};

struct answer {
    const char *name;              /* NULL until some source knows it */
    struct address_range function; /* 0 to 0 if unknown; `end` is `start` if only that is known */
    GArray *positions;             /* struct source_position, outermost first; NULL if unknown */
    bool is_folded;                /* several functions share this code, and `name` lists them */
};

struct query {
    uint64_t *addresses; /* ascending */
    size_t count;
    struct answer *answers;
    GStringChunk *strings;
    GHashTable *readable_names;
    bool has_ada;      /* whose names cannot be told from C's by their form */
    bool linker_folds; /* it is one of those that can give equal functions one address */
};

void query_init(struct query *query, const uint64_t *addresses, size_t count);
void query_deinit(struct query *query);

/* Adds `distance` to every address. */
void query_shift(struct query *query, uint64_t distance);
void query_forget_answers(struct query *query);

/* The index of the first address that is at least `address`; `count` if there is none. */
size_t query_first_from(const struct query *query, uint64_t address);
bool query_is_named(const struct query *query);

/* Both return text that lasts as long as the query, equal text at one address. This one accepts
 * NULL. */
const char *query_keep(struct query *query, const char *text);
/* Demangled, and without what compilers and linkers append. */
const char *query_readable_name(struct query *query, const char *symbol);
/* "(one of 2) a | b" for several distinct names, the name itself for one, and NULL for none. */
const char *query_one_of(struct query *query, const GPtrArray *names);

void answer_add_position(struct answer *answer, struct source_position position);
