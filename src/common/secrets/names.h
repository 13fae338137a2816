/* What is known of the world's names for secrets, its tokens, and its programs' options. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A part of a text. */
struct word {
    const char *start, *end;
};

enum secrecy {
    NO_SECRET,
    MAYBE_SECRET,  /* PASSWORD_HASHER */
    SECRET,        /* DB_PASSWORD */
    SECRET_HEADER, /* its value has several words */
};

/* Of the value of a variable, option, header or field that has this name. */
enum secrecy secrecy_of_name(struct word name);

/* Whether it starts as an issuer's tokens do. */
bool is_issued_token(struct word word);

struct secret_option {
    const char *program, *option;
    enum {
        ATTACHED = 1, /* -pVALUE */
        DETACHED = 2, /* -p VALUE */
    } places;
    char after_user;   /* ':' if the value is USER:PASSWORD; or 0 */
    const char *flags; /* the letters that may come first, as in -sSu */
};

/* The options that this word, as a program's name, brings into force: a bit for each. */
uint64_t options_of_program(struct word word);

/* The one among `options` that the word starts with, or NULL. *value is what follows it. */
const struct secret_option *option_in_word(uint64_t options, struct word word, const char **value);

/* One star may stand at each end of the pattern. */
bool word_matches(struct word word, const char *pattern);
