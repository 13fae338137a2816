/* One pass over a table, with no sorting: a profile has far fewer addresses than it has symbols. */
#include <string.h>

#include "code/binary/function_index.h"
#include "code/symbols/sources.h"

struct candidate {
    const char *name; /* NULL for none */
    GElf_Sym symbol;
};

/* Of a function's aliases, people know `read` better than `__read` or `__GI___libc_read`. */
static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (!b->name || a->symbol.st_value != b->symbol.st_value)
        return !b->name || a->symbol.st_value > b->symbol.st_value;
    bool a_local = GELF_ST_BIND(a->symbol.st_info) == STB_LOCAL;
    bool b_local = GELF_ST_BIND(b->symbol.st_info) == STB_LOCAL;
    size_t a_marks = strspn(a->name, "_"), b_marks = strspn(b->name, "_");
    size_t a_size = strcspn(a->name, "@"), b_size = strcspn(b->name, "@");
    if (a_marks != b_marks)
        return a_marks < b_marks;
    if (a_local != b_local)
        return b_local;
    return a_size != b_size ? a_size < b_size : strcmp(a->name, b->name) < 0;
}

static void offer(const struct candidate *candidate, struct candidate *best)
{
    if (is_better(candidate, best))
        *best = *candidate;
}

static bool may_be_code(const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

/* holding[i] gets the best symbol that holds address i, before[i] the last since address i-1. */
static void scan(const struct query *query, const struct elf_file *file, Elf_Scn *section,
                 const GElf_Shdr *header, struct candidate *holding, struct candidate *before)
{
    Elf_Data *symbols = elf_getdata(section, NULL);
    struct candidate candidate;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &candidate.symbol); i++) {
        if (!may_be_code(&candidate.symbol))
            continue;
        uint64_t start = candidate.symbol.st_value;
        size_t at = query_first_from(query, start);
        if (at == query->count || (start < before[at].symbol.st_value &&
                                   query->addresses[at] - start >= candidate.symbol.st_size))
            continue;
        candidate.name = elf_strptr(file->elf, header->sh_link, candidate.symbol.st_name);
        /* "$x" and "$d" only tell code from data, on Arm. */
        if (!candidate.name || !*candidate.name || *candidate.name == '$')
            continue;
        offer(&candidate, &before[at]);
        for (; at < query->count && query->addresses[at] - start < candidate.symbol.st_size; at++)
            offer(&candidate, &holding[at]);
    }
}

/*
 * Assembly and start-up code often have symbols without a size. One of those names the function
 * that it starts. In a full table it also names code that no unwind entry separates from it.
 */
static bool reaches(const struct elf_file *file, const GElf_Sym *symbol, bool is_full_table,
                    const struct function_index *functions, uint64_t address)
{
    struct address_range range;
    GElf_Shdr section;
    if (function_index_find(functions, address, &range))
        return symbol->st_value - range.start <= 1; /* a signal trampoline's entry starts early */
    return is_full_table && range_contains(range, symbol->st_value) &&
           gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) &&
           (section.sh_flags & SHF_EXECINSTR) && address - section.sh_addr < section.sh_size;
}

void name_from_symbol_table(struct query *query, const struct elf_file *file, uint32_t type,
                            const struct function_index *functions)
{
    if (!file || query_is_named(query))
        return;
    g_autofree struct candidate *holding = g_new0(struct candidate, query->count);
    g_autofree struct candidate *before = g_new0(struct candidate, query->count);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            scan(query, file, section, &header, holding, before);
    }

    const struct candidate *last = NULL;
    for (size_t i = 0; i < query->count; i++) {
        const struct candidate *found = holding[i].name ? &holding[i] : NULL;
        last = before[i].name ? &before[i] : last;
        if (!found && last && !last->symbol.st_size &&
            reaches(file, &last->symbol, type == SHT_SYMTAB, functions, query->addresses[i]))
            found = last;
        if (found && !query->answers[i].name) {
            uint64_t start = found->symbol.st_value;
            query->answers[i].name = query_readable_name(query, found->name);
            query->answers[i].function =
                (struct address_range){start, start + found->symbol.st_size};
        }
    }
}
