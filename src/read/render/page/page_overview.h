/* What the page says of the whole run: the advice, the path, the findings and the notes. */
#pragma once

#include "read/answer/answer.h"
#include "read/formats/json_writer.h"

/* Adds members to the open object. The last two tell what the page has given up; 0 for nothing. */
void write_page_overview(yajl_gen json, const Answer *answer, size_t omitted_markers, double slice);
