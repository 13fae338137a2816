/*
 * An open ELF file. It is read with pread and never mapped, because a mapped file that someone
 * truncates would kill the recorder with SIGBUS.
 */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct address_range {
    uint64_t start, end;
};

static inline bool range_contains(struct address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

struct elf_file {
    int fd; /* -1 once detached */
    Elf *elf;
    GElf_Ehdr header;
    uint64_t version;       /* file_version() when it was opened */
    char *build_id;         /* lower-case hex; "" if it has none */
    GArray *segments;       /* GElf_Phdr, the loadable ones */
    uint64_t first_address; /* of the first of them */
    bool has_interpreter;
};

/* Returns -1 for anything but a regular file: opening a device or a FIFO has effects. */
int open_regular_file(const char *path);
/* Changes whenever the file is written to. Never 0 or UINT64_MAX. */
uint64_t file_version(int fd);
char *build_id_to_text(const uint8_t *bytes, size_t size);

/* Takes over `fd`, which may be -1. NULL unless it is an ELF file. */
struct elf_file *elf_file_open(int fd);
/* The same for a copy of bytes in memory. */
struct elf_file *elf_file_from_bytes(const void *bytes, size_t size);
/* A second, independent view of the same file. */
struct elf_file *elf_file_reopen(const struct elf_file *file);
void elf_file_close(struct elf_file *file);
typedef struct elf_file ElfFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_close)

/* If so, what has been read from it may be a mix of two builds. */
bool elf_file_was_rewritten(const struct elf_file *file);
/* Gives up the descriptor. Whatever has been read stays usable. */
void elf_file_detach(struct elf_file *file);

/* "" if it cannot be read. */
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);
/* The section with this name and with contents, or NULL. `header` may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
bool elf_file_segment(const struct elf_file *file, uint32_t type, GElf_Phdr *segment);

/* Of the loadable `segments`, the one whose bytes in the file hold `address`, or NULL. */
const GElf_Phdr *segment_holding(const GArray *segments, uint64_t address);
