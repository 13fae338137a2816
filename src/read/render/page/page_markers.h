/* The page's markers: the longest that fit, with their fields in words. */
#pragma once

#include "read/profile/profile.h"
#include "read/render/page/page_text.h"

struct marker_budget {
    double shortest;      /* that is kept */
    size_t shortest_left; /* how many more of just that length to keep */
    size_t omitted;
};

struct marker_budget fit_marker_budget(const struct profile *profile);

/*
 * Six numbers a marker: its start and length in milliseconds, its name, its details, the node of
 * its stack or 0, and the tid that this came from. `causes` are struct loose_stack, by cause.
 */
void write_page_markers(yajl_gen json, const struct profile *profile,
                        const struct profile_thread *thread, const GArray *causes,
                        struct marker_budget *budget, struct page_strings *strings);
