/*
 * Masks passwords, tokens and keys in whatever text comes from the program. A secret is told by its
 * form or by what stands before it, and is then remembered, and hidden wherever else it turns up.
 * In place of a `struct secrets`, every function accepts NULL, which hides nothing.
 */
#pragma once

#include <glib.h>

#define SECRET_MASK "[hidden]"

enum text_kind {
    TEXT_NAME,    /* a name, a path, a message */
    TEXT_COMMAND, /* arguments, each followed by NUL */
    TEXT_MASKED,  /* either, masked before: only secrets that have been learned since are left */
};

struct secrets *secrets_create(void);
void secrets_destroy(struct secrets *secrets);

/* A NUL must follow the text, or be its last byte. Returns NULL if there is nothing to hide. */
GString *secrets_mask(struct secrets *secrets, enum text_kind kind, const char *text, size_t size);

/* The same for a TEXT_NAME, but it always returns a newly allocated string, unless given NULL. */
char *secrets_mask_name(struct secrets *secrets, const char *name);

/* Remembers those in a variable of the environment, given as NAME=VALUE. */
void secrets_learn_variable(struct secrets *secrets, const char *variable);

/* A binary must be found again to name its functions, whatever its path holds. */
void secrets_note_path(struct secrets *secrets, const char *path);
const char *secrets_real_path(const struct secrets *secrets, const char *masked);
