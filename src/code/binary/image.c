#include "code/binary/image.h"

#include <libdeflate.h>
#include <string.h>
#include <sys/stat.h>

#include "common/proc/system_call.h"

#define MOST_SEGMENTS 32
#define LARGEST_IMAGE (UINT64_C(256) << 20)
#define PAGE_MASK (~UINT64_C(0xfff))

static const char section_names[] = "\0.dynstr\0.dynsym\0.eh_frames\0.loaded\0.shstrtab";
enum {
    NAME_STRINGS = 1,
    NAME_SYMBOLS = 9,
    NAME_FRAMES = 17,
    NAME_SEGMENT = 28,
    NAME_OWN = 36
};

struct image {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    uint64_t bias, size;
    GArray *loads, *sections;
    uint8_t *bytes;
};

/* Whether the headers at `start` are those of the mapping's file. */
static bool read_headers(struct image *image, int32_t pid, uint64_t start,
                         const struct event_mapping *mapping)
{
    Elf64_Ehdr *header = &image->header;
    if (task_read_memory(pid, start, header, sizeof *header) != sizeof *header ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_phnum > MOST_SEGMENTS)
        return false;
    task_read_memory(pid, start + header->e_phoff, image->segments, sizeof image->segments);
    bool has_mapping = false;
    image->size = sizeof *header;
    g_array_set_size(image->loads, 0);
    for (const Elf64_Phdr *at = image->segments; at < image->segments + header->e_phnum; at++) {
        if (at->p_type != PT_LOAD)
            continue;
        if ((at->p_offset | at->p_filesz) >= LARGEST_IMAGE)
            return false;
        image->bias = image->loads->len ? image->bias : start - (at->p_vaddr & PAGE_MASK);
        image->size = MAX(image->size, (at->p_offset + at->p_filesz + 7) & ~UINT64_C(7));
        has_mapping |= at->p_flags & PF_X && image->bias + at->p_vaddr - at->p_offset ==
                                                 mapping->start - mapping->file_offset;
        g_array_append_vals(image->loads, at, 1);
    }
    return has_mapping;
}

/* It ends with its segment, if not before. */
static void add_section(struct image *image, Elf64_Shdr section)
{
    const Elf64_Phdr *segment = segment_holding(image->loads, section.sh_addr);
    uint64_t skipped = segment ? section.sh_addr - segment->p_vaddr : 0;
    section.sh_offset = segment ? segment->p_offset + skipped : 0;
    section.sh_size = segment ? MIN(section.sh_size, segment->p_filesz - skipped) : 0;
    section.sh_size -= section.sh_size % MAX(section.sh_entsize, 1);
    section.sh_flags |= SHF_ALLOC;
    g_array_append_val(image->sections, section);
}

static bool locates_table(int64_t tag)
{
    return tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH ||
           tag == DT_VERSYM || tag == DT_VERDEF || tag == DT_VERNEED || tag == DT_RELA;
}

/* The loader has added the bias to some entries. The symbols reach up to the next table. */
static void add_symbols(struct image *image, const Elf64_Phdr *dynamic)
{
    if (dynamic->p_offset % 8 || dynamic->p_offset > image->size)
        return;
    Elf64_Dyn *first = (void *)(image->bytes + dynamic->p_offset);
    Elf64_Dyn *end =
        first + MIN(dynamic->p_filesz, image->size - dynamic->p_offset) / sizeof *first;
    uint64_t values[DT_NUM] = {0}, size = UINT64_MAX;
    for (Elf64_Dyn *entry = first; entry < end; entry++) {
        if (locates_table(entry->d_tag) && entry->d_un.d_ptr >= image->bias)
            entry->d_un.d_ptr -= image->bias;
        if ((uint64_t)entry->d_tag < DT_NUM)
            values[entry->d_tag] = entry->d_un.d_val;
    }
    for (const Elf64_Dyn *entry = first; entry < end; entry++) {
        if (locates_table(entry->d_tag) && entry->d_un.d_ptr > values[DT_SYMTAB])
            size = MIN(size, entry->d_un.d_ptr - values[DT_SYMTAB]);
    }
    add_section(image, (Elf64_Shdr){NAME_STRINGS, SHT_STRTAB, .sh_addr = values[DT_STRTAB],
                                    .sh_size = values[DT_STRSZ]});
    add_section(image, (Elf64_Shdr){NAME_SYMBOLS, SHT_DYNSYM, .sh_addr = values[DT_SYMTAB],
                                    .sh_size = size, .sh_link = image->sections->len - 1,
                                    .sh_entsize = sizeof(Elf64_Sym)});
}

/* Section headers are not loaded, so these stand in for them. */
static void add_sections(struct image *image)
{
    uint64_t names_at = image->size + (2 * MOST_SEGMENTS + 2) * sizeof(Elf64_Shdr);
    Elf64_Shdr first[] = {
        {0}, {NAME_OWN, SHT_STRTAB, .sh_offset = names_at, .sh_size = sizeof section_names}};
    g_array_append_vals(image->sections, first, G_N_ELEMENTS(first));
    for (const Elf64_Phdr *at = image->segments; at < image->segments + image->header.e_phnum;
         at++) {
        if (at->p_type == PT_DYNAMIC)
            add_symbols(image, at);
        else if (at->p_type == PT_LOAD || at->p_type == PT_GNU_EH_FRAME || at->p_type == PT_NOTE)
            add_section(image,
                        (Elf64_Shdr){at->p_type == PT_GNU_EH_FRAME ? NAME_FRAMES : NAME_SEGMENT,
                                     SHT_PROGBITS, at->p_flags & PF_X ? SHF_EXECINSTR : 0,
                                     at->p_vaddr,
                                     .sh_size = at->p_type == PT_NOTE ? at->p_filesz : UINT64_MAX});
    }
    image->header.e_shoff = image->size;
    image->header.e_shentsize = sizeof(Elf64_Shdr);
    image->header.e_shnum = image->sections->len;
    image->header.e_shstrndx = 1;
    image->size = names_at + sizeof section_names;
    image->bytes = g_realloc(image->bytes, image->size);
    memcpy(image->bytes + image->header.e_shoff, image->sections->data,
           image->sections->len * sizeof(Elf64_Shdr));
    memcpy(image->bytes + names_at, section_names, sizeof section_names);
    memcpy(image->bytes, &image->header, sizeof image->header);
}

struct elf_file *image_read(int32_t pid, const struct event_mapping *mapping)
{
    /* Some linkers put code further from the headers in memory than in the file, by a page. */
    static const uint64_t gaps[] = {0, 4 << 10, 16 << 10, 64 << 10, 2 << 20};
    g_autoptr(GArray) loads = g_array_new(false, false, sizeof(Elf64_Phdr));
    g_autoptr(GArray) sections = g_array_new(false, false, sizeof(Elf64_Shdr));
    struct image image = {.loads = loads, .sections = sections};
    bool is_whole = false;
    for (size_t i = 0; i < G_N_ELEMENTS(gaps) && !is_whole; i++)
        is_whole =
            read_headers(&image, pid, mapping->start - mapping->file_offset - gaps[i], mapping);
    image.bytes = is_whole ? g_try_malloc0(image.size) : NULL;
    uint32_t checksum = 0;
    for (guint i = 0; image.bytes && is_whole && i < loads->len; i++) {
        const Elf64_Phdr *load = &g_array_index(loads, Elf64_Phdr, i);
        uint8_t *bytes = image.bytes + load->p_offset;
        is_whole = task_read_memory(pid, image.bias + load->p_vaddr, bytes, load->p_filesz) ==
                   load->p_filesz;
        checksum =
            load->p_flags & PF_X ? libdeflate_crc32(checksum, bytes, load->p_filesz) : checksum;
    }
    struct elf_file *file = NULL;
    if (image.bytes && is_whole) {
        add_sections(&image);
        file = elf_file_from_bytes(image.bytes, image.size);
    }
    g_free(image.bytes);
    if (file && futimens(file->fd, (struct timespec[]){{0}, {checksum / 4}}) == 0)
        file->version = file_version(file->fd);
    return file;
}
