/* A binary's unwind tables, held in memory so that they no longer depend on its file. */
#pragma once

#include <elfutils/libdw.h>

#include "code/binary/code_map.h"
#include "code/binary/debug_data.h"
#include "code/binary/debug_file.h"
#include "code/binary/function_index.h"
#include "code/binary/go_table.h"

struct frame_table {
    Dwarf_CFI *rules; /* NULL if there are none */
    struct function_index *functions;
};

struct frame_tables {
    struct elf_file *file;
    struct go_table go;
    struct frame_table eh_frame;
    /* Most binaries never need .debug_frame, so it is loaded apart: `functions` starts NULL. */
    struct frame_table debug_frame;
    struct debug_data *debug;
    GSList *code_maps; /* of the gaps that have been asked about */
};

/* Takes over `file`. With NULL, or if the file changes meanwhile, the tables are empty. */
struct frame_tables *frame_tables_load(struct elf_file *file);
/* From `file`, which may be NULL, or else from its separate debug file. */
void frame_tables_load_debug_frame(struct frame_tables *tables, const struct elf_file *file,
                                   const char *path, const struct debug_places *places);
void frame_tables_destroy(struct frame_tables *tables);

/*
 * Returns whether the table covers `address`, with *function as for function_index_find(). If so
 * and `rule` is given, *rule is the caller's to free(); it is NULL if the entry is corrupt.
 */
bool frame_table_find(const struct frame_table *table, uint64_t address,
                      struct address_range *function, Dwarf_Frame **rule);
