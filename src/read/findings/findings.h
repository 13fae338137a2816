/*
 * What went wrong in a run, in sentences, and the markers that show where. Each consumer is in the
 * file of its name.
 */
#pragma once

#include "read/history_decoder/past.h"

extern const struct consumer gil_consumer;
extern const struct consumer deadlocks_consumer;
extern const struct consumer losses_consumer;
extern const struct consumer memory_growth_consumer;
extern const struct consumer troubles_consumer;
