#include "code/binary/function_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "code/binary/cursor.h"
#include "common/base/order.h"

struct frame_section {
    const struct elf_file *file;
    Elf_Data *data;
    uint64_t address;
    bool is_eh_frame;
};

/* Linkers sort the entries in .eh_frame_hdr. Only without that are all of them read and sorted. */
struct function_index {
    struct frame_section entries;
    size_t count;
    const uint8_t *table; /* pairs of a start and an entry, both counted from `table_base` */
    uint64_t table_base;
    struct address_range *ranges;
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
    if (offset >= section->data->d_size)
        return -1;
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

DEFINE_ORDER(compare_starts, struct address_range, COMPARE(a->start, b->start))

/* Empty if the entry is corrupt. */
static struct address_range read_range(const struct frame_section *section, const Dwarf_FDE *entry,
                                       uint8_t encoding)
{
    struct byte_cursor cursor = {entry->start, entry->end};
    struct address_range range = {.start = take_pointer(section, &cursor, encoding)};
    range.end = range.start + take_pointer(section, &cursor, encoding & 0x0f);
    return cursor.failed || range.end < range.start ? (struct address_range){0} : range;
}

static void read_all_ranges(struct function_index *index)
{
    const struct frame_section *section = &index->entries;
    if (!section->data || !section->data->d_buf)
        return;
    GArray *ranges = g_array_new(false, false, sizeof(struct address_range));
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
        struct address_range range = read_range(section, &entry.fde, encoding);
        /* A linker leaves the entries of discarded functions at address 0. */
        if (range.start && range.start < range.end)
            g_array_append_val(ranges, range);
    }
    g_array_sort(ranges, compare_starts);
    index->count = ranges->len;
    index->ranges = (void *)g_array_free(ranges, false);
}

/* The section `name`. In a file without section headers, it is found by its address. */
static struct frame_section load_section(const struct elf_file *file, const char *name,
                                         uint64_t address, uint64_t size_limit)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_file_section(file, name, &header), NULL);
    if (data && data->d_buf)
        return (struct frame_section){file, data, header.sh_addr, true};
    const GElf_Phdr *segment = address ? segment_holding(file->segments, address) : NULL;
    uint64_t skipped = segment ? address - segment->p_vaddr : 0;
    data = segment ? elf_getdata_rawchunk(file->elf, segment->p_offset + skipped,
                                          MIN(segment->p_filesz - skipped, size_limit), ELF_T_BYTE)
                   : NULL;
    return (struct frame_section){file, data, address, true};
}

/* Returns the address of the entries, or 0. */
static uint64_t read_sorted_table(struct function_index *index, const struct elf_file *file)
{
    GElf_Phdr segment;
    if (!elf_file_segment(file, PT_GNU_EH_FRAME, &segment))
        return 0;
    struct frame_section header =
        load_section(file, ".eh_frame_hdr", segment.p_vaddr, segment.p_filesz);
    if (!header.data || header.data->d_size < 4)
        return 0;
    const uint8_t *encodings = header.data->d_buf;
    struct byte_cursor cursor = byte_cursor_at(encodings, header.data->d_size, 4);
    uint64_t entries = take_pointer(&header, &cursor, encodings[1]);
    uint64_t count = take_pointer(&header, &cursor, encodings[2]);
    if (!cursor.failed && encodings[3] == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
        count <= (size_t)(cursor.end - cursor.at) / 8) {
        index->table = cursor.at;
        index->table_base = header.address;
        index->count = count;
    }
    return entries;
}

struct function_index *function_index_from_eh_frame(const struct elf_file *file)
{
    struct function_index *index = g_new0(struct function_index, 1);
    if (!file)
        return index;
    index->entries = load_section(file, ".eh_frame", read_sorted_table(index, file), UINT64_MAX);
    if (!index->entries.data)
        index->count = 0;
    else if (!index->table)
        read_all_ranges(index);
    return index;
}

struct function_index *function_index_from_debug_frame(const struct elf_file *file,
                                                       Elf_Data *section)
{
    struct function_index *index = g_new0(struct function_index, 1);
    index->entries = (struct frame_section){file, section};
    read_all_ranges(index);
    return index;
}

void function_index_destroy(struct function_index *index)
{
    if (index)
        g_free(index->ranges);
    g_free(index);
}

static uint64_t table_word(const struct function_index *index, size_t number)
{
    int32_t distance;
    memcpy(&distance, index->table + number * sizeof distance, sizeof distance);
    return index->table_base + distance;
}

static uint64_t start_at(const struct function_index *index, size_t position)
{
    return index->table ? table_word(index, position * 2) : index->ranges[position].start;
}

static struct address_range range_at(const struct function_index *index, size_t position)
{
    if (!index->table)
        return index->ranges[position];
    const struct frame_section *section = &index->entries;
    uint64_t start = start_at(index, position);
    Dwarf_Off offset = table_word(index, position * 2 + 1) - section->address, next;
    Dwarf_CFI_Entry entry;
    struct address_range range = {0};
    if (read_entry(section, offset, &next, &entry) == 0 && !dwarf_cfi_cie_p(&entry))
        range = read_range(section, &entry.fde, address_encoding(section, entry.fde.CIE_pointer));
    return range.start == start ? range : (struct address_range){start, start};
}

bool function_index_find(const struct function_index *index, uint64_t address,
                         struct address_range *range)
{
    size_t low = COUNT_WHILE(i, index->count, start_at(index, i) <= address);
    *range = low ? range_at(index, low - 1) : (struct address_range){0};
    if (address < range->end)
        return true;
    range->start = range->end;
    range->end = low < index->count ? start_at(index, low) : UINT64_MAX;
    return false;
}
