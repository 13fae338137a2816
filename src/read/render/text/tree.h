/* A call tree as indented lines. */
#pragma once

#include "read/render/text/terminal.h"

struct tree_style {
    const char *note; /* for the heading, or NULL */
    bool is_inverted;
    double least;   /* nodes with a smaller total are left out */
    int most_lines; /* 0 for any; or the kernel's calls go, and `least` rises until it fits */
    /* Leaves out start-up frames, and the middle of a run of calls that pass on all their time. */
    bool folds_chains;
};

void print_call_tree(struct terminal *terminal, const GArray *tree, const struct tree_style *style);
