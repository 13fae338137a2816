/* How a language's folder describes its own libraries, for traits.c. */
#pragma once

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

/* The patterns are the shell's, with | between choices. A list ends with an empty entry. */
struct waiting_function {
    enum wait_purpose purpose;
    const char *names;
    const char *files; /* NULL for native code, in whatever library */
};

struct standard_library {
    const char *files, *other_files; /* of its scripts; and those among them that are not its */
    const struct waiting_function *waits;
    const char *loader_files;        /* of what imports modules */
    const char *modules, *anonymous; /* names: of a module's top level; of parts of a function */
};
