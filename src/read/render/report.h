/* The answer in words: for a terminal in text/, for scripts in json/, and for a browser in page/.
 */
#pragma once

#include <stdio.h>

#include "read/answer/advice.h"
#include "read/answer/diff.h"
#include "read/formats/output.h"

#define REPORT_SCHEMA_VERSION 1

struct report_options {
    size_t limit;        /* rows in a table of text; SIZE_MAX for all, with nothing grouped */
    double least_share;  /* of all time, from 0 to 1, that a node of a call tree must have */
    bool is_brief;       /* each table has a few rows, and only those that matter */
    bool fits_tree;      /* `least_share` is raised until the whole report is short */
    bool is_inverted;    /* the call tree goes by callees */
    bool shows_commands; /* in full */
};

void report_print(const struct profile *profile, const struct report_options *options, FILE *out);
void report_write_json(const struct profile *profile, const struct report_options *options,
                       struct output *output);

void prediction_print(const struct prediction *prediction, FILE *out);
void prediction_write_json(const struct prediction *prediction, struct output *output);

void diff_print(const struct diff *diff, size_t limit, FILE *out);
void diff_write_json(const struct diff *diff, struct output *output);
