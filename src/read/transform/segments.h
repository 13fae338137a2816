/* Joining the segments of continuous recordings, so that a thread is one thread again. */
#pragma once

#include "read/profile/profile.h"

/*
 * Replaces the segments in the array, which owns them, by one profile for each recording. They may
 * come in any order. Missing time becomes a pause; a segment that is there twice is an error.
 */
bool segments_join(GPtrArray *segments, GError **error);
