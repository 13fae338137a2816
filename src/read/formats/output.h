/* A buffered stream to a descriptor, plain or as one gzip member. The first error sticks. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Takes over the descriptor. */
struct output *output_open(int descriptor, bool is_compressed);

/* Returns 0, or the errno of the first failure. */
int output_close(struct output *output);

void output_write(struct output *output, const void *bytes, size_t size);
void output_text(struct output *output, const char *text);
void output_printf(struct output *output, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Bytes so far, before compression. */
uint64_t output_size(const struct output *output);
