/* The report's process tree: lifetime, state split and exit status, with like tasks in one row. */
#pragma once

#include "read/analysis/terminal.h"
#include "read/profile/profile.h"

/* At most `limit` rows of children, and as many of threads, under any one row. */
void print_process_table(struct terminal *terminal, const struct profile *profile, size_t limit);
