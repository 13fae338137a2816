/* The text of the source files that a profile names. */
#pragma once

#include "read/profile/profile.h"

#define SOURCE_SIZE_LIMIT (8 << 20)

/* Valid UTF-8, newly allocated. NULL for anything but a readable regular file within the limit. */
char *source_text_read(const char *path);
