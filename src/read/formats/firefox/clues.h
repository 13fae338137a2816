/*
 * Findings and clues in a file. Each stands beside its sentence, which is for the viewer. Threads
 * are named by their `id`, and may come later in the file, so a reader resolves them at its end.
 */
#pragma once

#include "read/formats/firefox/reader.h"
#include "read/formats/json_writer.h"

/* In a marker's payload: an object with the clues of each field that has some. */
#define CLUES_KEY "setaeClues"

void write_findings(yajl_gen json, const struct profile *profile);
void write_marker_clues(yajl_gen json, const struct profile *profile,
                        const struct profile_marker *marker);

void read_findings(struct firefox_reader *reader, struct json list);
/* Turns a value that is the sentence of some clues into those. */
void read_value_clues(struct firefox_reader *reader, struct json payload, const char *schema,
                      struct profile_value *value);
void finish_clues(struct firefox_reader *reader);
