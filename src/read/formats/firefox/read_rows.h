/* Threads, samples, markers and counter points, once a format's own layout has been undone. */
#pragma once

#include "read/formats/firefox/reader.h"

/* Adds the thread with its names and times. Returns its index. */
uint32_t read_thread_identity(struct firefox_reader *reader, struct json thread);

struct sample_row {
    uint32_t stack; /* the model's, or PROFILE_NONE */
    double time, weight;
    struct json cpu_delta;
};

/* Returns the array to which the thread's rows go. */
Column *begin_samples(struct firefox_reader *reader, struct profile_thread *thread);
void add_sample_row(struct firefox_reader *reader, struct profile_thread *thread, Column *samples,
                    const struct sample_row *row);
/* In place of add_sample_row(), for valid rows, if the reader folds them. */
bool folds_samples(const struct firefox_reader *reader);
void fold_samples(struct firefox_reader *reader, struct profile_thread *thread, Column *samples,
                  const struct profile_sample *rows, size_t count);
void finish_samples(struct firefox_reader *reader, Column *samples);

struct marker_row {
    struct json name, start, end, phase, category, data;
};

void add_marker_row(struct firefox_reader *reader, uint32_t thread, const struct marker_row *row);
void finish_markers(struct firefox_reader *reader, Column *markers);

void add_counter_row(struct firefox_reader *reader, Column *points, double time,
                     struct json change);
