#include "program/runtime/safe/symbols.h"

#include <stdlib.h>
#include <sys/auxv.h>

/* The loader's list is known by one name in glibc, and by another in musl. */
extern struct r_debug *_dl_debug_addr;
#pragma weak _r_debug
#pragma weak _dl_debug_addr
#pragma weak _DYNAMIC

#define VERSION_IS_HIDDEN 0x8000

struct search {
    const char *name;
    const Elf64_Sym *symbols;
    const Elf64_Versym *versions;
    const char *strings;
};

bool symbols_loader_is_musl(void)
{
    return &_dl_debug_addr;
}

struct link_map *symbols_first_object(void)
{
    const struct r_debug *loader = symbols_loader_is_musl() ? _dl_debug_addr : &_r_debug;
    return loader ? loader->r_map : NULL;
}

uintptr_t dynamic_value(const Elf64_Dyn *dynamic, Elf64_Sxword tag)
{
    for (; dynamic && dynamic->d_tag != DT_NULL; dynamic++) {
        if (dynamic->d_tag == tag)
            return dynamic->d_un.d_val;
    }
    return 0;
}

/* The loader adds the bias in place, unless the dynamic section is read-only. */
const void *dynamic_address(const Elf64_Dyn *dynamic, Elf64_Sxword tag, uintptr_t bias)
{
    uintptr_t value = dynamic_value(dynamic, tag);
    uintptr_t here = (uintptr_t)dynamic;
    bool is_unbiased = value && labs((long)(value + bias - here)) < labs((long)(value - here));
    return (const void *)(is_unbiased ? value + bias : value);
}

static bool defines(const struct search *search, uint32_t index)
{
    const Elf64_Sym *symbol = &search->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF ||
        (search->versions && (search->versions[index] & VERSION_IS_HIDDEN)))
        return false;
    const char *wanted = search->name, *found = search->strings + symbol->st_name;
    for (; *wanted && *wanted == *found; wanted++)
        found++;
    return *wanted == *found;
}

/* Both return the symbol's index, or 0. */
static uint32_t search_gnu_table(const struct search *search, const uint32_t *table)
{
    uint32_t bucket_count = table[0], first_symbol = table[1], filter_words = table[2], hash = 5381;
    const uint32_t *buckets = table + 4 + 2 * filter_words, *hashes = buckets + bucket_count;
    for (const char *at = search->name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t found = hashes[index - first_symbol];
        if ((found | 1) == (hash | 1) && defines(search, index))
            return index;
        if (found & 1) /* the bucket's last */
            break;
    }
    return 0;
}

static uint32_t search_all(const struct search *search, uint32_t count)
{
    for (uint32_t index = 1; index < count; index++) {
        if (defines(search, index))
            return index;
    }
    return 0;
}

static const Elf64_Sym *find_in(const struct link_map *object, const char *name)
{
    const Elf64_Dyn *symbols = NULL, *versions = NULL, *strings = NULL, *hashes = NULL,
                    *old_hashes = NULL;
    for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        symbols = entry->d_tag == DT_SYMTAB ? entry : symbols;
        versions = entry->d_tag == DT_VERSYM ? entry : versions;
        strings = entry->d_tag == DT_STRTAB ? entry : strings;
        hashes = entry->d_tag == DT_GNU_HASH ? entry : hashes;
        old_hashes = entry->d_tag == DT_HASH ? entry : old_hashes;
    }
    uintptr_t bias = object->l_addr;
    struct search search = {name, dynamic_address(symbols, DT_SYMTAB, bias),
                            dynamic_address(versions, DT_VERSYM, bias),
                            dynamic_address(strings, DT_STRTAB, bias)};
    const uint32_t *table = dynamic_address(hashes, DT_GNU_HASH, bias);
    const uint32_t *old_table = dynamic_address(old_hashes, DT_HASH, bias);
    if (!search.symbols || !search.strings)
        return NULL;
    uint32_t index = table ? search_gnu_table(&search, table)
                           : search_all(&search, old_table ? old_table[1] : 0);
    return index ? &search.symbols[index] : NULL;
}

static void *find_from(const struct link_map *object, const char *name)
{
    for (; object; object = object->l_next) {
        const Elf64_Sym *symbol = find_in(object, name);
        if (!symbol)
            continue;
        void *address = (void *)(object->l_addr + symbol->st_value);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
            return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
        return address;
    }
    return NULL;
}

struct definition symbol_define_from(const struct link_map *first, const char *name)
{
    for (const struct link_map *object = first; object; object = object->l_next) {
        const Elf64_Sym *symbol = find_in(object, name);
        if (symbol)
            return (struct definition){object, symbol};
    }
    return (struct definition){0};
}

struct definition symbol_define(const char *name)
{
    return symbol_define_from(symbols_first_object(), name);
}

const struct link_map *symbols_own_object(void)
{
    const struct link_map *object = symbols_first_object();
    while (object && (!object->l_ld || object->l_ld != _DYNAMIC))
        object = object->l_next;
    return object;
}

void *symbol_find(const char *name)
{
    return find_from(symbols_first_object(), name);
}

void *symbol_find_next(const char *name)
{
    const struct link_map *own = symbols_own_object();
    return own ? find_from(own->l_next, name) : NULL;
}

void *symbol_find_in(const struct link_map *object, const char *name)
{
    const Elf64_Sym *symbol = find_in(object, name);
    return symbol ? (void *)(object->l_addr + symbol->st_value) : NULL;
}
