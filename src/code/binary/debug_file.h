/* Finds the other files that hold a binary's debug data. What is of another build is not found. */
#pragma once

#include "code/binary/elf_file.h"

enum debug_file_kind {
    DEBUG_FILE_SEPARATE,
    DEBUG_FILE_SHARED,  /* what dwz has moved out of several */
    DEBUG_FILE_PACKAGE, /* .dwp */
    DEBUG_FILE_KINDS,
};

/* Where to look besides our own directories, for a process that sees others. All may be NULL. */
struct debug_places {
    char *root;
    struct elf_file *copies[DEBUG_FILE_KINDS]; /* made while the process was there */
};

/* Here and below, `places` may be NULL. Adds `path` as we see it, and as the process does. */
void debug_paths_add(GPtrArray *paths, const struct debug_places *places, const char *path);

/*
 * Looks by build id and then by debug link, beside `path` and under SETAE_DEBUG_PATH and
 * /usr/lib/debug. `file` is the binary, or NULL if that is gone.
 */
struct elf_file *debug_file_find(const struct debug_places *places, const char *path,
                                 const char *build_id, const struct elf_file *file);

/* Sets *id, newly allocated, if `file` has a shared part at all. */
struct elf_file *debug_file_find_shared(const struct debug_places *places,
                                        const struct elf_file *file, char **id);

/* Of the binary at `path`. Each of its units says for itself which build it is of. */
struct elf_file *debug_file_find_package(const struct debug_places *places, const char *path);

/* Asks the servers in DEBUGINFOD_URLS, if there are any. May set *reason to a static text. */
struct elf_file *debug_file_download(const char *build_id, const char **reason);

/* MiniDebugInfo: a symbol table compressed into the binary itself. */
struct elf_file *debug_file_embedded(const struct elf_file *file);
