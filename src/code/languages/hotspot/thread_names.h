/* The names of Java's threads, of which the kernel keeps only 15 bytes. */
#pragma once

#include "common/wire/hotspot/objects.h"

/* Where objects keep what is needed. It starts as zeros, and is learnt on first use. */
struct object_layout {
    bool is_learnt, is_readable;
    struct references references;
    uint32_t thread_name, string_bytes, string_coder, array_length;
};

/* The machine's record of the thread whose stack holds `sp`, or 0. */
uint64_t hotspot_find_thread(struct vm *vm, uint64_t sp);

/* Of that thread. Newly allocated; NULL if it cannot be told. */
char *hotspot_thread_name(struct vm *vm, struct object_layout *layout, uint64_t sp);
