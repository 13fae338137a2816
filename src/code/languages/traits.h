/*
 * What a reader must know of each language's own libraries. It goes by whole names and files, and
 * so serves old profiles as well as new ones. Each language's folder has its part, in library.c.
 */
#pragma once

#include <stdbool.h>

#include "common/events/script.h"

/* What a thread wants of a wait. */
enum wait_purpose {
    PURPOSE_UNKNOWN,
    PURPOSE_NOTICE, /* a condition, semaphore or futex, of which libraries build all the rest */
    PURPOSE_LOCK,
    PURPOSE_OUTPUT, /* room to write, a connection, or the disk */
    PURPOSE_END,    /* of a child or a thread */
    PURPOSE_EVENTS, /* whatever comes next on some descriptors */
    PURPOSE_WORK,   /* the next task of a pool or a service */
    PURPOSE_INPUT,  /* one thing in particular: data, a signal, a time */
};

struct function_traits {
    bool is_standard;      /* the language brings it, so its caller is what a user can change */
    bool is_start_up;      /* near the root, it only starts a program or a thread */
    bool is_system_call;   /* the C library's: a recorder knows the purpose without it */
    unsigned char purpose; /* of any wait inside it */
};

/* For native code the language is LANGUAGE_NONE. `place` is its library, or a script's file. */
struct function_traits function_traits(enum script_language language, const char *name,
                                       const char *place);

/* The patterns are the shell's, with | between choices. A list ends with an empty entry. */
struct waiting_function {
    enum wait_purpose purpose;
    const char *names;
    const char *files; /* NULL for native code, in whatever library */
};

struct standard_library {
    const char *files, *other_files; /* of its scripts; and those among them that are not its */
    const struct waiting_function *waits;
};
