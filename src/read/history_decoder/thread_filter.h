/*
 * Patterns for threads, as in "worker, io*, pid:123". Case does not matter. One with * or ? must
 * match the whole name; any other matches a part of it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* No patterns, or NULL, keep every thread. */
GStrv thread_filter_parse(const char *patterns);
bool thread_filter_keeps(GStrv filter, const char *name, int32_t pid);
