/* Finds the separate debug file of a binary. Each returns NULL unless it is of the same build. */
#pragma once

#include "code/binary/elf_file.h"

/*
 * Looks by build id and then by debug link, beside `path` and under SETAE_DEBUG_PATH and
 * /usr/lib/debug. `file` is the binary, or NULL if that is gone.
 */
struct elf_file *debug_file_find(const char *path, const char *build_id,
                                 const struct elf_file *file);

/* Asks the servers in DEBUGINFOD_URLS, if there are any. May set *reason to a static text. */
struct elf_file *debug_file_download(const char *build_id, const char **reason);

/* MiniDebugInfo: a symbol table compressed into the binary itself. */
struct elf_file *debug_file_embedded(const struct elf_file *file);
