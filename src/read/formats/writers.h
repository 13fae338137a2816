/* One writer for each format. A failure to write shows when the output is closed. */
#pragma once

#include "read/formats/output.h"
#include "read/formats/save.h"

typedef void profile_writer(const struct profile *profile, const struct save_options *options,
                            struct output *output);

profile_writer write_processed, write_gecko, write_pprof, write_folded, write_trace, write_svg,
    write_html;
