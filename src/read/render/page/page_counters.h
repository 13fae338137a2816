/* The page's tracks of levels over time. */
#pragma once

#include "read/formats/json_writer.h"
#include "read/profile/profile.h"

/* The member "counters": the profile's own, and each process's live allocations. */
void write_page_counters(yajl_gen json, const struct profile *profile);
