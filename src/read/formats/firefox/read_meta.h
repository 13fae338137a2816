/* The meta block, which both formats lay out alike. */
#pragma once

#include "read/formats/firefox/reader.h"

/* If `threads` is given, processes without any are left out: the viewer has removed them. */
void read_meta(struct firefox_reader *reader, struct json meta, struct json threads);
void read_findings_and_facts(struct firefox_reader *reader, struct json own);
void read_schemas(struct firefox_reader *reader, struct json meta);
void read_pauses(struct firefox_reader *reader, struct json ranges);
/* The process with this pid, a number or a string, which is added if it is new. */
uint32_t find_process(struct firefox_reader *reader, struct json pid);
