/* The function table that Go 1.18 and later put in every program, stripped or not. */
#pragma once

#include "code/binary/elf_file.h"

/* Borrows from the file that it was read from. */
struct go_table {
    const uint8_t *bytes; /* NULL if the file has no such table */
    size_t size;
    bool has_start_lines;
    uint8_t instruction_unit;
    uint64_t function_count, text_start;
    uint64_t names, units, files, values, functions; /* offsets of its parts */
    const uint8_t *function_data; /* NULL until go_table_load_inlining() has found it */
    size_t function_data_size;
};

struct go_function {
    struct address_range range;
    const char *name;
    bool is_outermost; /* of a goroutine or a thread */
    bool switches_stack;
    uint32_t frame_sizes, file_numbers, lines, unit; /* for the calls below */
    uint64_t record;
};

void go_table_init(struct go_table *table, const struct elf_file *file);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* How far sp has moved since the function's entry; negative if unknown. */
int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
                            uint64_t address);
/* The source file, or NULL. */
const char *go_table_line(const struct go_table *table, const struct go_function *function,
                          uint64_t address, uint32_t *line);

struct go_inlined_call {
    const char *name;
    uint32_t first_line; /* 0 if unknown */
    uint64_t site;       /* an address that has the caller's file and line */
};

void go_table_load_inlining(struct go_table *table, const struct elf_file *file);
/* The innermost inlined call that holds `address`, if there is one. */
bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
                           uint64_t address, struct go_inlined_call *call);
