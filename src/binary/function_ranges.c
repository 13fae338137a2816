#include "binary/function_ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "binary/cursor.h"

struct frame_section {
    const struct elf_file *file;
    Elf_Data *data;
    uint64_t address;
    bool is_eh_frame;
};

static uint64_t take_pointer(const struct frame_section *section, struct byte_cursor *cursor,
                             uint8_t encoding)
{
    uint64_t base = 0;
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        base = section->address + (cursor->at - (const uint8_t *)section->data->d_buf);
    else if (encoding & 0x70)
        cursor->failed = true;

    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return base +
               take_unsigned(cursor, gelf_getclass(section->file->elf) == ELFCLASS32 ? 4 : 8);
    case DW_EH_PE_udata4:
        return base + take_unsigned(cursor, 4);
    case DW_EH_PE_sdata4:
        return base + take_signed(cursor, 4);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + take_unsigned(cursor, 8);
    default:
        cursor->failed = true;
        return 0;
    }
}

static int read_entry(const struct frame_section *section, Dwarf_Off offset, Dwarf_Off *next,
                      Dwarf_CFI_Entry *entry)
{
    return dwarf_next_cfi(section->file->header.e_ident, section->data, section->is_eh_frame,
                          offset, next, entry);
}

/* How the entries that refer to the common entry at `offset` write their addresses. */
static uint8_t address_encoding(const struct frame_section *section, Dwarf_Off offset)
{
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    if (read_entry(section, offset, &next, &entry) != 0 || !dwarf_cfi_cie_p(&entry))
        return DW_EH_PE_omit;
    if (entry.cie.augmentation[0] != 'z')
        return DW_EH_PE_absptr;
    struct byte_cursor cursor =
        byte_cursor_at(entry.cie.augmentation_data, entry.cie.augmentation_data_size, 0);
    for (const char *letter = entry.cie.augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            return take_unsigned(&cursor, 1);
        if (*letter == 'L')
            take_unsigned(&cursor, 1);
        else if (*letter == 'P')
            take_pointer(section, &cursor, take_unsigned(&cursor, 1));
    }
    return DW_EH_PE_absptr;
}

static int compare_starts(const void *left, const void *right)
{
    const struct address_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static GArray *read_ranges(const struct frame_section *section)
{
    GArray *ranges = g_array_new(false, false, sizeof(struct address_range));
    if (!section->data || !section->data->d_buf)
        return ranges;
    Dwarf_Off common = (Dwarf_Off)-1, next;
    uint8_t encoding = DW_EH_PE_omit;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0; read_entry(section, at, &next, &entry) == 0; at = next) {
        if (dwarf_cfi_cie_p(&entry))
            continue;
        if (entry.fde.CIE_pointer != common) {
            common = entry.fde.CIE_pointer;
            encoding = address_encoding(section, common);
        }
        struct byte_cursor cursor = {entry.fde.start, entry.fde.end};
        struct address_range range = {.start = take_pointer(section, &cursor, encoding)};
        range.end = range.start + take_pointer(section, &cursor, encoding & 0x0f);
        /* A linker leaves the entries of discarded functions at address 0. */
        if (!cursor.failed && range.start && range.start < range.end)
            g_array_append_val(ranges, range);
    }
    g_array_sort(ranges, compare_starts);
    return ranges;
}

/* Without section headers, the index that the C++ runtime uses still points to the entries. */
static void locate_by_segment(struct frame_section *section)
{
    const struct elf_file *file = section->file;
    GElf_Phdr index;
    if (!elf_file_segment(file, PT_GNU_EH_FRAME, &index))
        return;
    struct frame_section header = {
        file, elf_getdata_rawchunk(file->elf, index.p_offset, 12, ELF_T_BYTE), index.p_vaddr};
    if (!header.data)
        return;
    struct byte_cursor cursor = byte_cursor_at(header.data->d_buf, header.data->d_size, 4);
    section->address = take_pointer(&header, &cursor, ((uint8_t *)header.data->d_buf)[1]);
    const GElf_Phdr *segment = segment_holding(file->segments, section->address);
    if (!segment)
        return;
    uint64_t skipped = section->address - segment->p_vaddr;
    section->data = elf_getdata_rawchunk(file->elf, segment->p_offset + skipped,
                                         segment->p_filesz - skipped, ELF_T_BYTE);
}

GArray *function_ranges_from_eh_frame(const struct elf_file *file)
{
    struct frame_section section = {file, .is_eh_frame = true};
    GElf_Shdr header;
    section.data = elf_rawdata(elf_file_section(file, ".eh_frame", &header), NULL);
    if (section.data)
        section.address = header.sh_addr;
    else
        locate_by_segment(&section);
    return read_ranges(&section);
}

GArray *function_ranges_from_debug_frame(const struct elf_file *file, Elf_Data *section)
{
    return read_ranges(&(struct frame_section){file, section});
}

bool function_ranges_find(const GArray *ranges, uint64_t address, struct address_range *range)
{
    const struct address_range *all = (const void *)ranges->data;
    size_t low = 0, high = ranges->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low && address < all[low - 1].end) {
        *range = all[low - 1];
        return true;
    }
    range->start = low ? all[low - 1].end : 0;
    range->end = low < ranges->len ? all[low].start : UINT64_MAX;
    return false;
}
