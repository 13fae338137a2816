/* The sources of names. Each answers what it can, and leaves alone a name that is already there. */
#pragma once

#include <elfutils/libdw.h>

#include "code/binary/binary.h"
#include "code/binary/split_units.h"
#include "code/symbols/query.h"

/* `type` is SHT_SYMTAB or SHT_DYNSYM. `functions` bounds the symbols without a size. */
void name_from_symbol_table(struct query *query, const struct elf_file *file, uint32_t type,
                            const struct function_index *functions);
void name_plt_stubs(struct query *query, const struct elf_file *file);
void name_from_go_table(struct query *query, const struct elf_file *file);
/* Adds source positions. Returns NULL, or a static text if the data is corrupt. */
const char *name_from_dwarf(struct query *query, Dwarf *dwarf, struct split_units *split_units);

/* These return what symbolize_module() does. `held` is the store's binary, or NULL. */
char *name_file(struct query *query, const struct module_identity *module,
                const struct binary *held);
char *name_jit_code(struct query *query, const struct module_identity *module,
                    const struct binary *held);
char *name_kernel(struct query *query, const struct module_identity *module);
