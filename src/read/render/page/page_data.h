/* What the page shows, in the shape that common.js calls PageData. */
#pragma once

#include "read/formats/json_writer.h"
#include "read/profile/profile.h"

void write_page_data(yajl_gen json, const struct profile *profile);
