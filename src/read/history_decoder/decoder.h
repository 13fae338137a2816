/*
 * Reads a history, and hands what it holds to consumers that know nothing of each other. The
 * stream is read twice. The survey learns the last word on every task, and which addresses need
 * names. The profile then gets its tasks and frames, and the second pass can write straight into
 * it.
 */
#pragma once

#include "read/history_decoder/past.h"

/* The list ends in NULL, and gives the order of the calls. The stream is untrusted. */
void past_init(struct past *past, const struct replay_input *input, struct profile *profile,
               const struct consumer *const *consumers);
void past_deinit(struct past *past);
bool past_survey(struct past *past, GError **error);
bool past_read(struct past *past, GError **error);
