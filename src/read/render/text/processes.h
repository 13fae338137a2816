/* The report's process tree: lifetime, state split and exit status, with like tasks in one row. */
#pragma once

#include "read/render/text/sections.h"

/* The limit is for the children, and for the threads, under any one row. */
void print_process_table(struct terminal *terminal, const struct study *study, struct rows rows);
