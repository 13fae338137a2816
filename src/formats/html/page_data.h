/* What the page shows, in the shape that common.js calls PageData. */
#pragma once

#include "formats/json_writer.h"
#include "profile/profile.h"

void write_page_data(yajl_gen json, const struct profile *profile);
