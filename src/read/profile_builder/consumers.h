/* Each is in the file of its name. */
#pragma once

#include "read/history_decoder/past.h"

extern const struct consumer counters_consumer;
extern const struct consumer files_consumer;
extern const struct consumer markers_consumer;
extern const struct consumer memory_consumer;
extern const struct consumer samples_consumer;
extern const struct consumer task_markers_consumer;
extern const struct consumer wakes_consumer;
