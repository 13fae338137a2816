/* Markers and counters, written to the calling thread's own ring. Safe in signal handlers. */
#pragma once

#include "program/runtime/capture.h"

void markers_plain_mark(const char *name, size_t length);
uint64_t markers_plain_span_begin(void);
void markers_plain_span_end(const char *name, size_t length, uint64_t start);

/* `caller` is needed only for SETAE_HERE. */
uint64_t markers_emit(const struct setae_marker *marker, const caller_state *caller);

void markers_count(const char *name, enum setae_format unit, double value, bool is_absolute);
