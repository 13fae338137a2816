/*
 * A thread's Python frames at one moment: a python_notes, and then notes, innermost call first.
 * They hold the names themselves, so nothing depends on an earlier sample or on the process.
 */
#pragma once

#include <stdint.h>

#define PYTHON_LONGEST_TEXT 512

/* Threads are known by the addresses of their states. All is 0 for a thread without frames. */
struct __attribute__((packed, may_alias)) python_notes {
    uint64_t thread;
    uint64_t gil, gil_holder; /* who holds it, or held it last */
};

/* An upper bound for both CPUs. */
#define PYTHON_GIL_SIZE 224

enum python_note_kind {
    NOTE_TEXT = 1,
    NOTE_CALL,
    NOTE_EVALUATOR,
    NOTE_NO_ROOM,    /* the kind alone: calls have been left out here */
    NOTE_UNREADABLE, /* the same, and the last note */
};

/* Followed by UTF-8. Texts are numbered from 0. */
struct __attribute__((packed, may_alias)) note_text {
    uint8_t kind;
    uint16_t size;
};

#define NOTE_NO_LINE INT16_MIN

struct __attribute__((packed, may_alias)) note_call {
    uint8_t kind;
    uint16_t name, file;
    uint32_t first_line;
    int16_t line; /* counted from the first */
};

/* The calls since the last such note are run by the C frame that holds this address. */
struct __attribute__((packed, may_alias)) note_evaluator {
    uint8_t kind;
    uint64_t address;
};
