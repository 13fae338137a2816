#include "code/binary/copy.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define SMALL_SECTION (64 << 10)

enum worth {
    WORTH_LINES,
    WORTH_CODE,
    WORTH_NAMES,
    WORTH_COUNT,
};

static enum worth worth_of(const struct elf_file *file, const GElf_Shdr *header)
{
    const char *name = elf_file_section_name(file, header);
    if (g_pattern_match_simple(".*debug_*", name) && strcmp(name, ".debug_sup") != 0)
        return WORTH_LINES;
    bool is_table = header->sh_type != SHT_PROGBITS || g_str_has_prefix(name, ".eh_frame") ||
                    g_str_has_suffix(name, "pclntab") || g_str_has_prefix(name, ".gnu_");
    return is_table || header->sh_size <= SMALL_SECTION ? WORTH_NAMES : WORTH_CODE;
}

static bool copy_range(int to, int from, uint64_t offset, uint64_t size)
{
    off_t at = (off_t)offset;
    return size == 0 || (lseek(to, at, SEEK_SET) >= 0 && sendfile(to, from, &at, size) >= 0);
}

/* Copies, unless `to` is -1, the sections that are worth `least`. Returns their size. */
static uint64_t copy_sections(int to, const struct elf_file *file, enum worth least)
{
    uint64_t total = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        bool is_wanted = worth_of(file, &header) >= least;
        total += is_wanted ? MIN(header.sh_size, UINT32_MAX) : 0;
        if (to >= 0 && is_wanted)
            copy_range(to, file->fd, header.sh_offset, header.sh_size);
        /* In both classes, the type is the header's second word. */
        off_t type_at = file->header.e_shoff + elf_ndxscn(section) * file->header.e_shentsize + 4;
        if (to >= 0 && !is_wanted && pwrite(to, &(uint32_t){SHT_NOBITS}, 4, type_at) < 0)
            break;
    }
    return total;
}

int elf_file_copy(const struct elf_file *file, uint64_t *size)
{
    const GElf_Ehdr *header = &file->header;
    struct stat status;
    if (fstat(file->fd, &status) < 0)
        return -1;
    uint64_t room = *size, start = MAX(sizeof *header, header->e_phoff + (uint64_t)header->e_phnum *
                                                                             header->e_phentsize);
    if (!header->e_shnum)
        start = status.st_size;
    enum worth least = WORTH_LINES;
    while (least < WORTH_COUNT && (*size = start + copy_sections(-1, file, least)) > room)
        least++;
    int copy = least < WORTH_COUNT ? memfd_create("setae-binary", MFD_CLOEXEC) : -1;
    if (copy < 0)
        return -1;
    if (ftruncate(copy, status.st_size) == 0 && copy_range(copy, file->fd, 0, start) &&
        copy_range(copy, file->fd, header->e_shoff,
                   (uint64_t)header->e_shnum * header->e_shentsize) &&
        copy_sections(copy, file, least) + start == *size && !elf_file_was_rewritten(file))
        return copy;
    close(copy);
    return -1;
}
