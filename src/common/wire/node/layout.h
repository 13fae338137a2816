/*
 * Where V8 keeps what names a function, by the symbols that Node exports for debuggers. This folder
 * is built into the runtime, where a signal handler uses it, and into the recorder.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From a frame's record. The first holds a context; or, in a frame of no function, its type. */
#define V8_FRAME_CONTEXT (-8)
#define V8_FRAME_FUNCTION (-16)

#define V8_SCRIPT_LINE_ENDS_TO_ID 8

/* Offsets in objects, the types of objects, and the types of frames. */
enum v8_fact {
    V8_FUNCTION_SHARED,
    V8_SHARED_SCOPE,
    V8_SHARED_SCRIPT,
    V8_SHARED_FLAGS,
    V8_SCOPE_FIRST_LOCAL, /* in words, after the map */
    V8_SCRIPT_SOURCE,
    V8_SCRIPT_NAME,
    V8_SCRIPT_LINE_ENDS,
    V8_SCRIPT_LAZY_POSITIONS,
    V8_TYPE_SHARED,
    V8_TYPE_SCOPE,
    V8_TYPE_SCRIPT,
    V8_TYPE_DEBUG_INFO,
    V8_TYPE_WASM_MODULE,
    V8_WASM_FRAME,
    V8_PATTERN_FRAME,
    V8_TYPE_WASM_INSTANCE, /* the last, as old versions neither have nor need it */
    V8_FACT_COUNT,
};

struct v8_layout {
    uint32_t version; /* 1306 for 13.6 */
    uint32_t facts[V8_FACT_COUNT];
};

/* `read` gives the value of an exported integer. False unless the layout is that of Node 20 to 26.
 */
bool v8_identify(bool (*read)(void *context, const char *symbol, uint32_t *value), void *context,
                 struct v8_layout *layout);
