/* From a history to a symbolised profile: the consumers that fill the model, and their wiring. */
#pragma once

#include "read/history_decoder/past.h"

/* The stream is untrusted. Warnings about missing names go to stderr. */
struct profile *replay_history(const struct replay_input *input, GError **error);
