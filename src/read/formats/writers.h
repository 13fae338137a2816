/* One writer for each format. A failure to write shows when the output is closed. */
#pragma once

#include "read/formats/output.h"
#include "read/profile/allocations.h"

enum profile_format {
    FORMAT_FIREFOX,
    FORMAT_GECKO,
    FORMAT_PPROF,
    FORMAT_FOLDED,
    FORMAT_TRACE,
    FORMAT_SVG,
    FORMAT_HTML,
};

struct save_options {
    enum profile_format format;
    bool embed_source;
    /* Called now and then with the share that is done, from 0 to 1. May be NULL. */
    void (*progress)(void *context, double done);
    void *context;
    enum measure measure; /* what profile_weigh_by() has made of the samples */
    bool embed_scripts;   /* their source alone */
};

typedef void profile_writer(const struct profile *profile, const struct save_options *options,
                            struct output *output);

profile_writer write_processed, write_gecko, write_pprof, write_folded, write_trace, write_svg;
