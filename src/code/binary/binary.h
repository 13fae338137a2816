/* One module of a recording. Addresses here are the file's own, as in its program headers. */
#pragma once

#include "code/binary/elf_file.h"
#include "code/binary/frame_tables.h"
#include "code/binary/jit_file.h"

/* The stamp of a file that could not be opened. Its frames hold file offsets, and get no names. */
#define STAMP_UNREAD UINT64_MAX

struct binary {
    uint32_t module;
    struct module_identity identity; /* owns its strings */

    /* From the ELF header; `segments` is NULL for a module without one. */
    GArray *segments;
    uint64_t first_address;
    uint64_t entry; /* 0 for a library */
    uint16_t machine;
    struct address_range hooks, waiting_hooks; /* of Setae's runtime; see wire/sections.h */

    struct jit_file *jit; /* for MODULE_JIT */

    /* Keeps a deleted file readable. May be -1. */
    int fd;
    uint64_t version;
    uint64_t copy_size; /* 0 unless `fd` is of a copy in memory, which may lack parts */
    bool is_image;      /* it was rebuilt from a process's memory */
    char *way;          /* the path that it was last opened by, if `fd` is not the file's */
    struct debug_places debug_places;

    /* The store's bookkeeping. */
    uint64_t debug_copies_size;
    uint32_t users;
    uint64_t last_used, checked_at;
    GList holder_link;

    /* Loaded on demand, and dropped by binary_shed(). */
    bool has_run;  /* its tables have been asked for */
    bool was_read; /* since binary_shed() */
    struct frame_tables *tables;
    GHashTable *pages;
};

/* `file` may be NULL. The binary starts without a descriptor. */
struct binary *binary_create(uint32_t module, const struct module_identity *identity,
                             const struct elf_file *file);
void binary_destroy(struct binary *binary);

/* Opens exactly this build, as `held` (or NULL) has it or else by its path. NULL if it is gone. */
struct elf_file *module_open(const struct module_identity *identity, const struct binary *held);

/* Where the first segment is, given that the code at `file_offset` is mapped at `range`. */
uint64_t binary_load_address(const struct binary *binary, struct address_range range,
                             uint64_t file_offset);

/* Copies bytes of the file as before relocation, on any thread. Returns how many of them exist. */
size_t binary_read(struct binary *binary, uint64_t address, void *buffer, size_t size);

/* Drops what has been loaded, if nothing has asked for it since the last call and it can be again.
 */
void binary_shed(struct binary *binary);

const struct frame_tables *binary_frame_tables(struct binary *binary);
/* frame_table_find() over .eh_frame and then .debug_frame. */
bool binary_find_frame(struct binary *binary, uint64_t address, struct address_range *function,
                       Dwarf_Frame **rule);
/* For an address that binary_find_frame() finds in this `gap`. It lasts until binary_shed(). */
const struct code_map *binary_code_map(struct binary *binary, struct address_range gap,
                                       uint64_t address);
