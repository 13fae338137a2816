/* A chunk's modules, frames and nodes, as the profile's stacks. */
#pragma once

#include "read/history_decoder/past.h"

struct past_stacks *past_stacks_create(struct past *past);

/* Both take any entry, and ignore those that are not their business. */
void stacks_survey(struct past_stacks *stacks, const struct entry_header *entry);
void stacks_read(struct past_stacks *stacks, const struct entry_header *entry);

/* Between the two passes. */
void stacks_symbolize(struct past_stacks *stacks);

/* The stack of a stored node and its flags, with the frames that say what it lacks and its state.
 */
uint32_t stacks_resolve(struct past_stacks *stacks, uint32_t node, unsigned flags,
                        enum activity activity);
uint32_t stacks_absent(struct past_stacks *stacks, const char *reason, enum activity activity);

/* What the remarks at the leaf of such a stack say. */
struct gil_wait stacks_gil_wait(const struct past_stacks *stacks, uint32_t node, unsigned flags);

/* The symbol that holds a stored frame's address, or NULL. */
const char *stacks_symbol(const struct past_stacks *stacks, uint32_t frame);

/* A colour that the viewer does not know becomes grey. */
uint32_t category_from_program(struct profile *profile, const char *name, const char *color);
