/* Resident memory and allocations, in the summary, the report and its JSON. */
#pragma once

#include "read/formats/json_writer.h"
#include "read/profile/profile.h"
#include "read/render/text/terminal.h"

void print_memory_summary(struct terminal *terminal, const struct profile *profile);
void print_memory(struct terminal *terminal, const struct profile *profile, size_t limit);

/* The member "memory". */
void write_memory(yajl_gen json, const struct profile *profile);

/* A size, or a dash for NAN, at the right of TIME_WIDTH columns. */
void put_bytes(struct terminal *terminal, double bytes);
