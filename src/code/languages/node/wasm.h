/*
 * Names WebAssembly's code, from outside: unlike JavaScript's, it never moves. No symbol describes
 * the way to it, so that is searched for, and only code that points back to its module is believed.
 */
#pragma once

#include "code/binary/elf_file.h"
#include "code/languages/node/heap.h"

struct wasm_code {
    struct address_range range;
    char *name;
    const char *file;
};

/* Those of one process, which is read through `reader` as that is at each call. */
struct wasm_modules *wasm_modules_create(struct v8_reader *reader);
void wasm_modules_destroy(struct wasm_modules *modules);

bool is_wasm_frame(const struct wasm_modules *modules, const struct snapshot *snapshot,
                   uint64_t record);

/* The function at `pc`, or NULL. It lasts until the next call. `record` is of the nearest frame. */
const struct wasm_code *wasm_find(struct wasm_modules *modules, const struct snapshot *snapshot,
                                  uint64_t record, uint64_t pc);
