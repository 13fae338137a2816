/*
 * Where each version of CPython keeps what a walk needs. This folder is built into the runtime,
 * where a signal handler uses it, and into the recorder, which reads sleeping threads from outside.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each names a structure and then its member. */
enum python_field {
    RUNTIME_INTERPRETERS,
    RUNTIME_GIL, /* the lock itself; 0 where each interpreter points to its own */
    INTERPRETER_NEXT,
    INTERPRETER_THREADS,
    INTERPRETER_GIL,
    INTERPRETER_MODULES,
    THREAD_NEXT,
    THREAD_INTERPRETER,
    THREAD_HANDLE,
    THREAD_KERNEL_ID,
    THREAD_FRAME,       /* 0 where the evaluation has it */
    THREAD_EVALUATION,  /* the innermost record of a call of the evaluator; 0 where none are kept */
    THREAD_FREE_FRAMES, /* the start of their room, and then its end; 0 where it is not needed */
    EVALUATION_FRAME,
    EVALUATION_PREVIOUS,
    FRAME_PREVIOUS,
    FRAME_CODE,
    FRAME_POSITION,
    FRAME_ENTRY_MARK,
    CODE_NAME,
    CODE_FILE,
    CODE_FIRST_LINE,
    CODE_LINES,
    CODE_INSTRUCTIONS,
    STRING_ASCII_TEXT,
    STRING_WIDE_TEXT,
    TYPE_SHARED_KEYS,
    PYTHON_FIELD_COUNT,
};

/* How frames belong to calls of the evaluator, each of which has a record on the C stack. */
enum python_nesting {
    NESTING_ONE_FRAME_EACH, /* also: frames are objects, and line tables hold pairs of bytes */
    NESTING_MARKED_FIRST_FRAME,
    NESTING_ENTRY_FRAMES, /* the record is a frame, ahead of those of its call */
};

struct python {
    uint64_t runtime; /* the address of _PyRuntime */
    uint32_t version; /* as PY_VERSION_HEX; 0 if it is older than 3.10 */
    enum python_nesting nesting;
    uint16_t offsets[PYTHON_FIELD_COUNT];
};

struct python_memory {
    /*
     * Reads all the bytes, or returns false. With `is_kept` they are of something that no other
     * thread can free meanwhile, if the address is right at all.
     */
    bool (*read)(void *context, void *to, uint64_t address, size_t size, bool is_kept);
    void *context;
};

enum python_support {
    PYTHON_ABSENT,
    PYTHON_SUPPORTED,
    PYTHON_OTHER_VERSION,
    PYTHON_FREE_THREADED,
    PYTHON_DEBUG_BUILD,
};

/* `find` gives the address of an exported symbol, or 0. Only constant data is read. */
enum python_support python_identify(const struct python_memory *memory,
                                    uint64_t (*find)(void *context, const char *name),
                                    struct python *python);
