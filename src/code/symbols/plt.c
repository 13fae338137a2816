/* Names a PLT stub after the function whose table slot it jumps through. */
#include <string.h>
#include <unistd.h>

#include "code/binary/cursor.h"
#include "code/symbols/sources.h"

#define STUB_SIZE 16

/* Both return the slot's address, or 0. */
static uint64_t slot_of_x86_64_stub(const uint8_t *code, size_t size, uint64_t address)
{
    const uint8_t *jump = memmem(code, size, "\xff\x25", 2);
    if (!jump)
        return 0;
    struct byte_cursor cursor = {jump + 2, code + size};
    int64_t distance = take_signed(&cursor, 4);
    return cursor.failed ? 0 : address + (cursor.at - code) + distance;
}

static uint64_t slot_of_aarch64_stub(const uint8_t *code, size_t size, uint64_t address)
{
    struct byte_cursor cursor = {code, code + size};
    uint64_t adrp = take_unsigned(&cursor, 4), load = take_unsigned(&cursor, 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    int64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
    return (address & ~UINT64_C(0xfff)) + pages * 4096 + (load >> 10 & 0xfff) * 8;
}

static const char *relocation_target(const struct elf_file *file, size_t table_index,
                                     const GElf_Rela *relocation)
{
    Elf_Scn *table = elf_getscn(file->elf, table_index);
    Elf_Data *symbols = elf_getdata(table, NULL);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!symbols || !gelf_getshdr(table, &header))
        return NULL;
    int index = GELF_R_SYM(relocation->r_info);
    if (index)
        return gelf_getsym(symbols, index, &symbol)
                   ? elf_strptr(file->elf, header.sh_link, symbol.st_name)
                   : NULL;
    /* The addend is the resolver of an indirect function, such as libc's own memcpy. */
    const char *best = NULL;
    while (gelf_getsym(symbols, ++index, &symbol)) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC ||
            symbol.st_value != (uint64_t)relocation->r_addend)
            continue;
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (name && (!best || *best == '_'))
            best = name;
    }
    return best;
}

/* `slots` maps addresses to names, which this fills in. PLT relocations come last, so go back. */
static void name_slots(const struct elf_file *file, GHashTable *slots)
{
    size_t index = 0, missing = g_hash_table_size(slots);
    elf_getshdrnum(file->elf, &index);
    while (missing && index-- > 0) {
        Elf_Scn *section = elf_getscn(file->elf, index);
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; missing && data && gelf_getrela(data, i, &relocation); i++) {
            void *slot = GSIZE_TO_POINTER(relocation.r_offset);
            if (!g_hash_table_contains(slots, slot))
                continue;
            g_hash_table_insert(slots, slot,
                                (char *)relocation_target(file, header.sh_link, &relocation));
            missing--;
        }
    }
}

static void name_section(struct query *query, const struct elf_file *file, const GElf_Shdr *header)
{
    size_t first = query_first_from(query, header->sh_addr);
    size_t end = query_first_from(query, header->sh_addr + header->sh_size);
    if (first >= end)
        return;
    size_t size = header->sh_entsize == 8 ? 8 : STUB_SIZE;
    g_autofree uint64_t *slot_of = g_new0(uint64_t, end - first);
    g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
    for (size_t i = first; i < end; i++) {
        uint64_t offset = (query->addresses[i] - header->sh_addr) / size * size;
        uint64_t start = header->sh_addr + offset;
        uint8_t code[STUB_SIZE];
        if (pread(file->fd, code, size, (off_t)(header->sh_offset + offset)) != (ssize_t)size)
            continue;
        query->answers[i].function = (struct address_range){start, start + size};
        slot_of[i - first] = file->header.e_machine == EM_AARCH64
                                 ? slot_of_aarch64_stub(code, size, start)
                                 : slot_of_x86_64_stub(code, size, start);
        g_hash_table_insert(slots, GSIZE_TO_POINTER(slot_of[i - first]), NULL);
    }
    name_slots(file, slots);
    for (size_t i = first; i < end; i++) {
        const char *target = g_hash_table_lookup(slots, GSIZE_TO_POINTER(slot_of[i - first]));
        if (target && *target) {
            g_autofree char *name = g_strconcat(query_readable_name(query, target), "@plt", NULL);
            query->answers[i].name = query_keep(query, name);
        }
    }
}

void name_plt_stubs(struct query *query, const struct elf_file *file)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    if (file->header.e_machine != EM_X86_64 && file->header.e_machine != EM_AARCH64)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        GElf_Shdr header;
        if (elf_file_section(file, names[i], &header))
            name_section(query, file, &header);
    }
}
