/*
 * This folder reads and writes profiles; save.h is the way out. Here is the way in, for either
 * Firefox format. An error says what is wrong, without the name.
 */
#pragma once

#include "read/formats/load_detail.h"
#include "read/profile/profile.h"

/* A file, or standard input for "-", gzipped or not. */
typedef struct input Input;
struct input *input_open(const char *path, GError **error);
void input_close(struct input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_close)

/* The first bytes, which stay to be read. */
const void *input_head(const struct input *input, size_t *size);
/* For other formats than these two. */
GBytes *input_read_all(struct input *input, GError **error);

struct profile *profile_load(struct input *input, enum load_detail detail, GError **error);
