/* Opens the journal that a recorder left behind. */
#pragma once

#include "read/profile/profile.h"

bool journal_has_magic(const void *bytes, size_t size);

/* Takes over the reference, and drops it before the profile grows. */
struct profile *journal_load(GBytes *bytes, GError **error);
