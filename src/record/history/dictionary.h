/* Numbers the strings, stacks, waits and schemas of a share's open chunk, on first use. */
#pragma once

#include "common/base/keeper.h"
#include "common/base/row_index.h"
#include "common/events/stretch.h"
#include "record/history/history.h"

#define REMEMBERED_DEPTH 256
#define RECENT_BITS 8

/* Returns NULL for a module that is no longer known. */
typedef const struct module_identity *module_describer(void *context, uint32_t module);

/* Holds a reference, so that no other object can take the address meanwhile. */
struct recent {
    void *object;
    uint32_t number;
};

struct dictionary {
    struct history *history;
    enum history_share share;
    module_describer *describe;
    void *context;
    uint32_t chunk_number; /* that the tables are about */
    Keeper *keeper;
    GHashTable *strings, *modules, *arguments, *schemas;
    struct row_index frames, nodes;  /* a number is a row, counted from 1 */
    GHashTable *processes, *threads; /* the serials of those that the chunk describes */
    uint32_t string_count, module_count, wait_count, schema_count;

    /* Many stretches share one stack or wait. These find its number by its address. */
    struct recent stacks[1 << RECENT_BITS], waits[1 << RECENT_BITS];

    /* Successive stacks mostly share their outer frames. `stacks` holds the last one. */
    uint32_t last_depth;
    struct frame last_frames[REMEMBERED_DEPTH];
    uint32_t last_nodes[REMEMBERED_DEPTH];
};

void dictionary_init(struct dictionary *dictionary, struct history *history,
                     enum history_share share, module_describer *describe, void *context);
void dictionary_deinit(struct dictionary *dictionary);

/* Lets the history start a new chunk. The numbers given out before are void afterwards. */
void dictionary_begin(struct dictionary *dictionary);

/* Each returns 0 for NULL. */
uint32_t dictionary_string(struct dictionary *dictionary, const char *text);
uint32_t dictionary_arguments(struct dictionary *dictionary, const char *bytes, size_t size);
uint32_t dictionary_stack(struct dictionary *dictionary, struct stack *stack);
uint32_t dictionary_wait(struct dictionary *dictionary, struct wait *wait);
uint32_t dictionary_schema(struct dictionary *dictionary, const struct marker_schema *schema);
