/* The critical path in a few lines: who had its time, and in what. */
#pragma once

#include "read/render/text/sections.h"

/* Prints nothing for a profile without a path. */
void print_path(struct terminal *terminal, const struct study *study, struct rows rows);
