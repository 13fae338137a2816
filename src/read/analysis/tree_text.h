/* A call tree as indented lines. */
#pragma once

#include "read/analysis/terminal.h"

/*
 * Leaves out the nodes whose total is under `least`. With `folds_chains`, also the middle of a long
 * run of calls that each pass on nearly all their time.
 */
void print_call_tree(struct terminal *terminal, const char *title, const GArray *tree, double least,
                     bool folds_chains);
