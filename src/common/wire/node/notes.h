/*
 * What the function objects on a thread's stack were at one moment, and their scripts. The notes
 * hold the names themselves, since the collector moves and frees objects within milliseconds.
 */
#pragma once

#include <stdint.h>

#define V8_LONGEST_TEXT 512

enum v8_note_kind {
    V8_NOTE_SCRIPT = 1,
    V8_NOTE_FUNCTION,
    V8_NOTE_TOP_LEVEL, /* the code of a script itself, which has no name */
    V8_NOTE_BUILTIN,   /* a function of V8's own, which has no source */
};

/* Followed by a name, with each of its UTF-16 units in LEB128. */
struct __attribute__((packed, may_alias)) v8_note {
    uint8_t kind;
    uint16_t size; /* with the name */
    uint64_t object;
    union __attribute__((packed)) {
        struct __attribute__((packed)) {
            uint32_t id, length;
            int32_t lines_before;
        } script;
        struct __attribute__((packed)) {
            uint32_t start;  /* of its parameters, in the source */
            uint16_t script; /* where that one's note is, in bytes */
        } function;
    };
};
