/* Which jobs of a build use which others' files. */
#pragma once

#include "read/path/build.h"

/* Fills in the build's `inputs`, and each job's `possible_inputs`. */
void build_find_inputs(struct build *build, const struct profile *profile);
