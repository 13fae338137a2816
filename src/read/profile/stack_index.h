/*
 * Finds equal stacks. The children of each form a small search tree of their own, so that a new
 * branch touches only new memory: a hash table would scatter it over pages that may be on a disk.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

struct stack_index {
    GArray *stacks; /* not owned; rows that others append are indexed at the next call */
    GArray *links;
    uint32_t first_root;
};

struct stack_index stack_index_create(GArray *stacks);
void stack_index_clear(struct stack_index *index);

/* The index of an equal stack, appending one if there is none. */
uint32_t stack_index_add(struct stack_index *index, uint32_t parent, uint32_t frame);
