/* A file's DWARF, with only the sections that one purpose needs read and decompressed. */
#pragma once

#include <elfutils/libdw.h>

#include "code/binary/elf_file.h"

enum debug_purpose {
    DEBUG_FOR_UNWINDING,
    DEBUG_FOR_SOURCE,
    DEBUG_FOR_SPLIT_UNITS, /* the sections only: `dwarf` is NULL */
};

struct debug_data {
    Dwarf *dwarf;
    struct elf_file *file; /* a view of its own, in which the other sections are hidden */
    GPtrArray *inflated;
};

/* The first after `section`, which may be NULL, with this name less ".debug_". */
Elf_Scn *debug_data_next_section(const struct elf_file *file, const char *name, Elf_Scn *section);
/* The section that a purpose cannot do without, or NULL. */
Elf_Scn *debug_data_main_section(const struct elf_file *file, enum debug_purpose purpose);

/* On failure returns NULL and sets *reason to a static text. */
struct debug_data *debug_data_open(const struct elf_file *file, enum debug_purpose purpose,
                                   const char **reason);
void debug_data_close(struct debug_data *data);
