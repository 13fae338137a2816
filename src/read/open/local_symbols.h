/* Names for the bare addresses in Firefox's profiles, from the files on this machine. */
#pragma once

#include "read/profile/profile.h"

/*
 * Uses only files whose build id is the profile's, and adds a fact on those that it did not find.
 * Returns true if it gave samples and markers new stacks; the old ones stay in the tables, unused.
 */
bool add_local_symbols(struct profile *profile);
