/* Loops over arrays and hash tables. An array must not grow meanwhile. */
#pragma once

#include <glib.h>

#include "common/base/scratch.h"

#define array_of(type) g_array_new(false, false, sizeof(type))

/* NOLINTBEGIN(bugprone-macro-parentheses): these take names that they declare */

/* Declares `item`, a pointer to each row of a GArray or Column. NULL has no rows. */
#define FOR_EACH(type, item, array)                                        \
    for (__typeof__(type) *item = (array) ? (void *)(array)->data : NULL,  \
                          *item##_end = item ? item + (array)->len : NULL; \
         item != item##_end; scratch_pass(item##_end - ++item, sizeof *item))

/* The same with the index of each row of a Column. */
#define FOR_EACH_INDEX(index, column) \
    for (uint32_t index = 0; index < (column)->len; scratch_pass(++index, (column)->row_size))

/* The same with each pointer in a GPtrArray. */
#define FOR_EACH_POINTER(type, item, list)                                                  \
    for (__typeof__(type) *item, **item##_at = (void *)(list)->pdata,                       \
                                 **item##_end = item##_at ? item##_at + (list)->len : NULL; \
         item##_at != item##_end && (item = *item##_at, true); item##_at++)

/* Declares `item`, each value or key of a GHashTable. */
#define FOR_EACH_IN_TABLE(type, item, table, key, value)                                        \
    for (GHashTableIter item##_each, *item##_once = &item##_each;                               \
         item##_once && (g_hash_table_iter_init(item##_once, table), true); item##_once = NULL) \
        for (__typeof__(type) *item;                                                            \
             g_hash_table_iter_next(item##_once, (void **)key, (void **)value);)
#define FOR_EACH_HELD(type, item, table) FOR_EACH_IN_TABLE(type, item, table, NULL, &item)
#define FOR_EACH_KEY(type, item, table) FOR_EACH_IN_TABLE(type, item, table, &item, NULL)

/* Leaves in a Column the rows that meet `condition`. Those that stay in place are not written. */
#define KEEP_ROWS(type, item, column, condition)          \
    do {                                                  \
        __typeof__(type) *kept_ = (void *)(column)->data; \
        FOR_EACH(type, item, column) {                    \
            if (!(condition))                             \
                (column)->len--;                          \
            else if (kept_++ != item)                     \
                kept_[-1] = *item;                        \
        }                                                 \
    } while (0)

/* NOLINTEND(bugprone-macro-parentheses) */
