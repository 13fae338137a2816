/* Opens the journal that a recorder left behind. */
#pragma once

#include "read/profile/profile.h"

bool journal_has_magic(const void *bytes, size_t size);

struct profile *journal_load(const void *bytes, size_t size, GError **error);
