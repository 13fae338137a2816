/* File I/O, in the summary, the report and its JSON. */
#pragma once

#include "read/formats/json_writer.h"
#include "read/profile/profile.h"
#include "read/render/text/terminal.h"

void print_files_summary(struct terminal *terminal, const struct profile *profile);
void print_files(struct terminal *terminal, const struct profile *profile, size_t limit);

/* The members "files", "missing_files" and "io". */
void write_files(yajl_gen json, const struct profile *profile);
