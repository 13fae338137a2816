/*
 * Files in the user's cache directory, for what is slow to make and the same in every recording.
 * Any of them may vanish or be corrupt, and one that cannot be written costs only time.
 */
#pragma once

#include <glib.h>

/* NULL unless this user wrote it. */
GBytes *cache_read(const char *name);
/* Only this user may read it. Drops the oldest files when there are too many bytes. */
void cache_write(const char *name, GBytes *contents);
