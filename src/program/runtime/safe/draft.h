/* A record being written into one of the link's lanes. The shield is up meanwhile. */
#pragma once

#include "program/runtime/safe/link.h"

struct draft {
    struct lane *lane;
};

/* Returns the room for a record, to be followed by draft_commit(); or NULL. */
void *draft_begin(struct draft *draft, size_t size, enum drop_kind kind);
void draft_commit(struct draft *draft, enum record_type type, size_t size, int32_t tid,
                  uint64_t ticks);
