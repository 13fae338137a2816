/* Ids for flows and intervals that no other process of the tree gives out. */
#pragma once

#include <stdint.h>

uint64_t ids_next(void);
void ids_reset(void);
