/* The functions of programs that an interpreter or a virtual machine runs. */
#pragma once

#include <stdint.h>

/* The values are stored in journals. */
enum script_language {
    LANGUAGE_NONE,
    LANGUAGE_PYTHON,
    LANGUAGE_JAVA,
    LANGUAGE_JAVASCRIPT,
    LANGUAGE_COUNT,
};

/* "Python", which is also the category of its frames. NULL for any other value. */
const char *script_language_name(enum script_language language);

/* Remarks at the leaf of a wait. The second follows the first where the holder is known. */
#define REMARK_GIL "[waiting for the GIL]"
#define REMARK_GIL_HOLDER "[held by thread]" /* its frame has the tid for a line */

/* Immutable, and shared by reference count. Two with the same content mean the same function. */
struct script_function {
    uint32_t references;
    enum script_language language;
    uint32_t line;    /* where it is defined; 0 if unknown */
    const char *name; /* with no file and in brackets, it is a remark of Setae's and no code */
    const char *file; /* NULL if unknown */
};

/* Copies the strings. */
struct script_function *script_function_create(enum script_language language, const char *name,
                                               const char *file, uint32_t line);
struct script_function *script_function_ref(struct script_function *function);
void script_function_unref(struct script_function *function);
