#include "code/binary/code_map.h"

#include <unistd.h>

#include "code/binary/tracing.h"
#include "common/base/order.h"

/* Tracing holds up the recorder, for about a tenth of a second at this size. */
#define CODE_SIZE_LIMIT (2 << 20)

struct code_map {
    struct address_range covered;
    struct traced_code traced; /* all NULL if nothing is known */
};

static struct address_range overlap(struct address_range a, struct address_range b)
{
    return (struct address_range){MAX(a.start, b.start), MIN(a.end, b.end)};
}

/* A segment of code may hold data too, which the sections tell apart. Returns whether it is code.
 */
static bool narrow_to_section(const struct elf_file *file, uint64_t address,
                              struct address_range *range)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
            header.sh_type != SHT_NOBITS && address - header.sh_addr < header.sh_size) {
            *range = overlap(
                *range, (struct address_range){header.sh_addr, header.sh_addr + header.sh_size});
            return header.sh_flags & SHF_EXECINSTR;
        }
    }
    return true;
}

struct code_map *code_map_create(const struct elf_file *file, struct address_range gap,
                                 uint64_t entry, uint64_t address)
{
    struct code_map *map = g_new0(struct code_map, 1);
    const GElf_Phdr *segment = file ? segment_holding(file->segments, address) : NULL;
    map->covered = file ? (struct address_range){address, address + 1} : gap;
    if (!segment)
        return map;
    struct address_range all = overlap(
        gap, (struct address_range){segment->p_vaddr, segment->p_vaddr + segment->p_filesz});
    bool is_code = narrow_to_section(file, address, &all) && (segment->p_flags & PF_X);
    if (!range_contains(all, address))
        return map;
    map->covered = all;
    size_t size = all.end - all.start;
    if (!is_code || size > CODE_SIZE_LIMIT)
        return map;

    g_autofree uint8_t *room = g_malloc0(DECODER_REACH + size + DECODER_REACH);
    uint8_t *code = room + DECODER_REACH;
    off_t offset = (off_t)(segment->p_offset + map->covered.start - segment->p_vaddr);
    uint64_t entry_point = entry ? entry - map->covered.start : UINT64_MAX;
    if (pread(file->fd, code, size, offset) == (ssize_t)size && !elf_file_was_rewritten(file))
        trace_code(file->header.e_machine, code, size, entry_point, &map->traced);
    return map;
}

void code_map_destroy(struct code_map *map)
{
    if (!map)
        return;
    g_free(map->traced.layout_at);
    g_clear_pointer(&map->traced.layouts, g_array_unref);
    g_clear_pointer(&map->traced.starts, g_array_unref);
    g_free(map);
}

bool code_map_covers(const struct code_map *map, uint64_t address)
{
    return range_contains(map->covered, address);
}

const struct frame_layout *code_map_layout(const struct code_map *map, uint64_t address)
{
    const struct traced_code *traced = &map->traced;
    uint16_t number = traced->layout_at ? traced->layout_at[address - map->covered.start] : 0;
    return number ? &g_array_index(traced->layouts, struct frame_layout, number) : NULL;
}

bool code_map_function(const struct code_map *map, uint64_t address, struct address_range *range)
{
    if (!code_map_layout(map, address))
        return false;
    const uint32_t *starts = (const void *)map->traced.starts->data;
    uint64_t base = map->covered.start;
    size_t count = map->traced.starts->len;
    size_t begun = COUNT_WHILE(i, count, base + starts[i] <= address);
    if (begun)
        *range = (struct address_range){base + starts[begun - 1],
                                        begun < count ? base + starts[begun] : map->covered.end};
    return begun;
}
