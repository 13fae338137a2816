/* The sections on time that was not spent running. */
#pragma once

#include "read/render/text/sections.h"

/* Idle threads and waiting parents get no rows, unless there is no limit, but at most one line. */
void print_waits(struct terminal *terminal, const struct study *study, struct rows rows,
                 bool shows_apart);
void print_wait_objects(struct terminal *terminal, const struct study *study, struct rows rows);
/* Here the least share is of the profile's length. */
void print_stalls(struct terminal *terminal, const struct study *study, struct rows rows);
