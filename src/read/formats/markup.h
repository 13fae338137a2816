/* What the SVG and the HTML page share, so that they look alike and names stay text in both. */
#pragma once

#include "read/profile/profile.h"

/* For an element's content or an attribute's value. Newly allocated. */
char *text_for_markup(const char *bytes);

/* A light CSS colour for a frame, by its category. PROFILE_NONE is a process or a thread. */
const char *frame_color(const struct profile *profile, uint32_t frame);

/* The command, or else whatever names the profile. */
const char *profile_title(const struct profile *profile);
