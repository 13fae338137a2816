/* What a call into the runtime leaves as it found it. */
#pragma once

#include <errno.h>

static inline void restore_errno(const int *saved)
{
    errno = *saved;
}

/* Puts errno back at the end of the scope. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno = errno
