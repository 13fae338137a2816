/* Which unix sockets are the two ends of one connection. */
#pragma once

#include "common/wire/touch.h"

struct pairs *pairs_create(void);
void pairs_destroy(struct pairs *pairs);

/* Takes the touches from ROLE_PAIRED on. */
void pairs_note(struct pairs *pairs, const struct touch *touch);

/* 0 if it is unknown, or has not been asked for while tens of thousands of others were made. */
uint64_t pairs_other_end(struct pairs *pairs, uint64_t end);
