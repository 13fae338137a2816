#include "code/binary/exports.h"

#include <string.h>

#define MOST_DYNAMIC_ENTRIES 1024
#define LONGEST_CHAIN 4096

struct exports {
    struct binary *binary;
    uint64_t symbols, strings, gnu_hashes, old_hashes;
};

#define READ(binary, address, value) \
    (binary_read(binary, address, &(value), sizeof(value)) == sizeof(value))

static uint32_t word_at(const struct exports *exports, uint64_t table, uint64_t index)
{
    uint32_t word;
    return READ(exports->binary, table + 4 * index, word) ? word : 0;
}

static uint64_t find_dynamic_section(struct binary *binary)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    if (!READ(binary, binary->first_address, header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return 0;
    uint64_t at = binary->first_address + header.e_phoff;
    for (int i = 0; i < header.e_phnum && READ(binary, at + i * sizeof segment, segment); i++) {
        if (segment.p_type == PT_DYNAMIC)
            return segment.p_vaddr;
    }
    return 0;
}

static struct exports find_tables(struct binary *binary)
{
    struct exports exports = {binary};
    uint64_t at = find_dynamic_section(binary);
    Elf64_Dyn entry;
    for (int i = 0; at && i < MOST_DYNAMIC_ENTRIES && READ(binary, at + i * sizeof entry, entry) &&
                    entry.d_tag != DT_NULL;
         i++) {
        if (entry.d_tag == DT_SYMTAB)
            exports.symbols = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_STRTAB)
            exports.strings = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_GNU_HASH)
            exports.gnu_hashes = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_HASH)
            exports.old_hashes = entry.d_un.d_ptr;
    }
    return exports;
}

static uint64_t address_if_named(const struct exports *exports, uint32_t index, const char *name)
{
    Elf64_Sym symbol;
    size_t size = strlen(name) + 1;
    g_autofree char *found = g_malloc(size);
    bool matches =
        READ(exports->binary, exports->symbols + index * sizeof symbol, symbol) &&
        symbol.st_shndx != SHN_UNDEF &&
        binary_read(exports->binary, exports->strings + symbol.st_name, found, size) == size &&
        memcmp(found, name, size) == 0;
    return matches ? symbol.st_value : 0;
}

static uint64_t search_gnu_table(const struct exports *exports, const char *name)
{
    uint64_t table = exports->gnu_hashes, bucket_count = word_at(exports, table, 0);
    uint64_t buckets = table + 16 + UINT64_C(8) * word_at(exports, table, 2), address = 0;
    uint32_t hash = elf_gnu_hash(name), first_symbol = word_at(exports, table, 1);
    uint32_t index = bucket_count ? word_at(exports, buckets, hash % bucket_count) : 0;
    for (int i = 0; index && !address && i < LONGEST_CHAIN; i++) {
        uint32_t found = word_at(exports, buckets, bucket_count + index - first_symbol);
        if ((found | 1) == (hash | 1))
            address = address_if_named(exports, index, name);
        index = found & 1 ? 0 : index + 1;
    }
    return address;
}

static uint64_t search_old_table(const struct exports *exports, const char *name)
{
    uint64_t table = exports->old_hashes, bucket_count = word_at(exports, table, 0), address = 0;
    uint32_t index = bucket_count ? word_at(exports, table, 2 + elf_hash(name) % bucket_count) : 0;
    for (int i = 0; index && !address && i < LONGEST_CHAIN; i++) {
        address = address_if_named(exports, index, name);
        index = word_at(exports, table, 2 + bucket_count + index);
    }
    return address;
}

uint64_t binary_find_export(struct binary *binary, const char *name)
{
    struct exports exports = find_tables(binary);
    if (!exports.symbols || !exports.strings)
        return 0;
    return exports.gnu_hashes   ? search_gnu_table(&exports, name)
           : exports.old_hashes ? search_old_table(&exports, name)
                                : 0;
}
