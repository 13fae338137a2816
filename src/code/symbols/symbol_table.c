/* One pass over a table, with no sorting: a profile has far fewer addresses than it has symbols. */
#include <string.h>

#include "code/binary/function_index.h"
#include "code/symbols/demangle.h"
#include "code/symbols/sources.h"
#include "common/base/order.h"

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

/* Variables count too, since locks are named by theirs. */
static bool names_a_place(const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE ||
            (type == STT_OBJECT && symbol->st_size));
}

/*
 * holding[i] gets the best symbol that holds address i, before[i] the last since address i-1, and
 * `holders` every function that holds any.
 */
static void scan(const struct query *query, const struct elf_file *file, Elf_Scn *section,
                 const GElf_Shdr *header, struct candidate *holding, struct candidate *before,
                 GArray *holders)
{
    Elf_Data *symbols = elf_getdata(section, NULL);
    struct candidate candidate;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &candidate.symbol); i++) {
        if (!names_a_place(&candidate.symbol))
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
        if (query->addresses[at] - start < candidate.symbol.st_size)
            g_array_append_val(holders, candidate);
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

DEFINE_ORDER(compare_starts, struct candidate, COMPARE(a->symbol.st_value, b->symbol.st_value))

static bool is_weak(const struct candidate *candidate)
{
    return GELF_ST_BIND(candidate->symbol.st_info) == STB_WEAK;
}

/*
 * A table does not say whether two symbols at one address are one function's aliases, or functions
 * with equal code that were folded. Aliases are C's custom, and mostly weak or marked as internal.
 */
static bool may_be_folded(const struct query *query, const struct candidate *best,
                          const struct candidate *other)
{
    if (other->symbol.st_size != best->symbol.st_size)
        return false;
    if (is_mangled(best->name) && is_mangled(other->name))
        return true;
    if (is_mangled(best->name) || is_mangled(other->name))
        return query->linker_folds;
    return query->linker_folds && is_weak(best) == is_weak(other) &&
           strspn(best->name, "_") == strspn(other->name, "_");
}

static void name_function(struct query *query, struct answer *answer, const struct candidate *best,
                          GArray *holders)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, (char *)query_readable_name(query, best->name));
    guint at = holders->len;
    g_array_binary_search(holders, best, compare_starts, &at);
    const struct candidate *all = (const void *)holders->data;
    while (at > 0 && compare_starts(&all[at - 1], best) == 0)
        at--;
    for (; at < holders->len && compare_starts(&all[at], best) == 0; at++) {
        const char *name =
            may_be_folded(query, best, &all[at]) ? query_readable_name(query, all[at].name) : NULL;
        if (name && !g_ptr_array_find(names, name, NULL))
            g_ptr_array_add(names, (char *)name);
    }
    answer->name = query_one_of(query, names);
    answer->is_folded = names->len > 1;
}

void name_from_symbol_table(struct query *query, const struct elf_file *file, uint32_t type,
                            const struct function_index *functions)
{
    if (!file || query_is_named(query))
        return;
    g_autofree struct candidate *holding = g_new0(struct candidate, query->count);
    g_autofree struct candidate *before = g_new0(struct candidate, query->count);
    g_autoptr(GArray) holders = g_array_new(false, false, sizeof *holding);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            scan(query, file, section, &header, holding, before, holders);
    }

    g_array_sort(holders, compare_starts);
    const struct candidate *last = NULL;
    for (size_t i = 0; i < query->count; i++) {
        const struct candidate *found = holding[i].name ? &holding[i] : NULL;
        last = before[i].name ? &before[i] : last;
        if (!found && last && !last->symbol.st_size &&
            (last->symbol.st_value == query->answers[i].function.start ||
             reaches(file, &last->symbol, type == SHT_SYMTAB, functions, query->addresses[i])))
            found = last;
        if (found && !query->answers[i].name) {
            uint64_t start = found->symbol.st_value;
            name_function(query, &query->answers[i], found, holders);
            query->answers[i].function =
                (struct address_range){start, start + found->symbol.st_size};
        }
    }
}
