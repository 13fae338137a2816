/* The tables of the processed format that threads share, from libraries to stacks. */
#pragma once

#include "read/formats/firefox/reader.h"

/* Both append the model's counterpart for each row: a library's uint32_t, or a file's name. */
void read_libraries(struct firefox_reader *reader, struct json root, GArray *libraries);
void read_sources(struct firefox_reader *common, struct json shared, GPtrArray *files);

/* Resources, symbols, functions, frames and stacks. `owner` is the file's `shared`, or a thread. */
void read_tables(struct firefox_reader *common, struct json owner, GArray *libraries,
                 GPtrArray *files);
