/* The one way in for every command that reads a profile, whatever kind of file holds it. */
#pragma once

#include "read/formats/load.h"
#include "read/transform/selection.h"

/*
 * Opens either Firefox format or a journal; "-" is standard input. An error names the file.
 * The profile has more than `detail` if the selection needs it.
 * `is_unchanged`, unless NULL, is set if the file is JSON from Setae and nothing was cut from it.
 */
struct profile *open_profile(const char *path, const struct selection *selection,
                             enum load_detail detail, bool *is_unchanged, GError **error);
