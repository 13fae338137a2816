/*
 * What a command line is about. A word stands alone only if its part is known, from the program's
 * own grammar or because no option comes before it. Any other word is quoted with its option.
 */
#pragma once

#include <stdbool.h>

enum command_role {
    COMMAND_PLAIN,
    COMMAND_MAKES,      /* compiles or links its subject, whatever it starts to that end */
    COMMAND_WRAPS,      /* whatever it starts is what it was asked to run */
    COMMAND_DISPATCHES, /* a build tool */
};

/* Owns its strings, any of which may be NULL. It reads as "option word note". */
struct subject {
    enum command_role role;
    char *program; /* "libtool" for "sh ./libtool" */
    char *option, *word, *note;
    bool is_path; /* the word's folders may be left out */
};

/* `name` is the kernel's for the process, and `words` has at least one. */
struct subject subject_of(const char *name, char **words);
void subject_clear(struct subject *subject);
