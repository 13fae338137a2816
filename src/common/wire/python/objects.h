/* Reads CPython's strings and code objects. */
#pragma once

#include "common/wire/python/layout.h"

/* The part that all objects share, and what follows it in those of variable size. */
#define OBJECT_TYPE 8
#define OBJECT_LENGTH 16

struct python_reader {
    const struct python *python;
    const struct python_memory *memory;
    bool has_failed; /* set by any read that does; what it gives is then 0 */
    uint64_t code_type;
};

uint64_t python_read(struct python_reader *reader, uint64_t address, size_t size, bool is_kept);

bool python_is_code(struct python_reader *reader, uint64_t object);

/* Writes as much of the string as fits, in UTF-8. Returns the number of bytes. */
size_t python_read_string(struct python_reader *reader, uint64_t string, uint8_t *text,
                          size_t room);

/* The line of the instruction with this index, less the code's first. False if it has none. */
bool python_find_line(struct python_reader *reader, uint64_t code, int64_t instruction,
                      int64_t *line);
