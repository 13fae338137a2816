/*
 * Files, lines and inlined calls. Each compilation unit that holds an address is walked once for
 * all of its addresses, and the others are not entered.
 */
#include <dwarf.h>

#include "code/symbols/demangle.h"
#include "code/symbols/sources.h"

#define NESTING_LIMIT 256
#define INHERITANCE_LIMIT 16

struct unit_walk {
    struct query *query;
    size_t unplaced;      /* of the unit's addresses, those not yet found in a function */
    bool seeks_nested;    /* whether to look inside functions for other functions */
    GHashTable *declared; /* a declaration's place in memory, to its struct source_position */
};

/* Iterates over the query's addresses that lie in a DIE's ranges. */
struct covered {
    Dwarf_Die *die;
    ptrdiff_t next_range;
    Dwarf_Addr base, start, end;
    size_t index;
};

static bool next_covered(const struct query *query, struct covered *at)
{
    at->index++;
    while (at->index >= query->count || query->addresses[at->index] >= at->end) {
        at->next_range = dwarf_ranges(at->die, at->next_range, &at->base, &at->start, &at->end);
        if (at->next_range <= 0)
            return false;
        /* A linker moves the ranges of discarded code to address 0 or 1. */
        at->index = at->start > 1 ? query_first_from(query, at->start) : query->count;
    }
    return true;
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(die, name, &attribute))
        return false;
    /* libdw 0.188 would look for it in the wrong file. GNU's form means the same. */
    if (attribute.form == DW_FORM_ref_sup4)
        attribute.form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(&attribute, target);
}

static Dwarf_Attribute *inherited_attribute(Dwarf_Die *die, unsigned name,
                                            Dwarf_Attribute *attribute)
{
    Dwarf_Die at = *die;
    for (int depth = 0; depth < INHERITANCE_LIMIT; depth++) {
        if (dwarf_attr(&at, name, attribute))
            return attribute;
        if (!follow(&at, DW_AT_abstract_origin, &at) && !follow(&at, DW_AT_specification, &at))
            break;
    }
    /* A split unit inherits from its skeleton. */
    return dwarf_tag(die) == DW_TAG_compile_unit ? dwarf_attr_integrate(die, name, attribute)
                                                 : NULL;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(inherited_attribute(die, name, &attribute));
}

static uint32_t number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(inherited_attribute(die, name, &attribute), &value) == 0 ? value : 0;
}

static const char *source_path(struct query *query, Dwarf_Die *unit, const char *file)
{
    if (!file)
        return NULL;
    const char *directory = string_attribute(unit, DW_AT_comp_dir);
    /* libdw has put the directory in front already for a file that is directly in it. */
    if (*file == '/' || !directory || g_str_has_prefix(file, directory))
        return query_keep(query, file);
    g_autofree char *path = g_build_filename(directory, file, NULL);
    return query_keep(query, path);
}

/* The file's number belongs to the unit that the attribute is in, which may be another. */
static const char *file_attribute(struct query *query, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die unit;
    Dwarf_Half version;
    Dwarf_Files *files;
    if (dwarf_formudata(inherited_attribute(die, name, &attribute), &number) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (number == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return source_path(query, &unit, dwarf_filesrc(files, number, NULL, NULL));
}

static const char *function_name(struct query *query, Dwarf_Die *die)
{
    const char *symbol =
        string_attribute(die, DW_AT_linkage_name) ?: string_attribute(die, DW_AT_MIPS_linkage_name);
    if (symbol && is_mangled(symbol))
        return query_readable_name(query, symbol);
    const char *name = string_attribute(die, DW_AT_name) ?: symbol;
    return name && query->has_ada ? query_readable_name(query, name) : query_keep(query, name);
}

/* The function's name and where it is declared. All its inlined copies share the work. */
static struct source_position declaration(struct unit_walk *walk, Dwarf_Die *die)
{
    Dwarf_Die origin;
    if (!follow(die, DW_AT_abstract_origin, &origin))
        origin = *die;
    struct source_position *position = g_hash_table_lookup(walk->declared, origin.addr);
    if (!position) {
        position = g_new0(struct source_position, 1);
        position->function = function_name(walk->query, &origin);
        position->function_file = file_attribute(walk->query, &origin, DW_AT_decl_file);
        position->function_line = number_attribute(&origin, DW_AT_decl_line);
        g_hash_table_insert(walk->declared, origin.addr, position);
    }
    return *position;
}

static struct source_position *innermost(const struct answer *answer)
{
    return &g_array_index(answer->positions, struct source_position, answer->positions->len - 1);
}

/* Both return whether the DIE holds any address. `depth` counts the functions around it. */
static bool place_in_function(struct unit_walk *walk, Dwarf_Die *die)
{
    bool holds_any = false;
    for (struct covered at = {die}; next_covered(walk->query, &at);) {
        struct answer *answer = &walk->query->answers[at.index];
        if (answer->positions)
            continue;
        answer_add_position(answer, declaration(walk, die));
        if (!answer->name) {
            answer->name = innermost(answer)->function;
            answer->function = (struct address_range){at.start, at.end};
        }
        walk->unplaced -= walk->unplaced > 0;
        holds_any = true;
    }
    return holds_any;
}

static bool place_in_inlined_call(struct unit_walk *walk, Dwarf_Die *die, unsigned depth)
{
    bool holds_any = false;
    const char *call_file = NULL;
    for (struct covered at = {die}; next_covered(walk->query, &at);) {
        struct answer *answer = &walk->query->answers[at.index];
        if (!answer->positions || answer->positions->len != depth)
            continue;
        call_file = call_file ?: file_attribute(walk->query, die, DW_AT_call_file);
        innermost(answer)->file = call_file;
        innermost(answer)->line = number_attribute(die, DW_AT_call_line);
        answer_add_position(answer, declaration(walk, die));
        holds_any = true;
    }
    return holds_any;
}

static void walk_children(struct unit_walk *walk, Dwarf_Die *parent, unsigned depth,
                          unsigned nesting)
{
    Dwarf_Die die;
    if (nesting == NESTING_LIMIT || dwarf_child(parent, &die) != 0)
        return;
    do {
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
            if (depth == 0 && place_in_function(walk, &die))
                walk_children(walk, &die, 1, nesting + 1);
            if (depth == 0 && walk->seeks_nested)
                walk_children(walk, &die, 0, nesting + 1);
            break;
        case DW_TAG_inlined_subroutine:
            if (depth && place_in_inlined_call(walk, &die, depth))
                walk_children(walk, &die, depth + 1, nesting + 1);
            break;
        case DW_TAG_lexical_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
            walk_children(walk, &die, depth, nesting + 1);
            break;
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
            if (depth == 0 && walk->seeks_nested)
                walk_children(walk, &die, 0, nesting + 1);
            break;
        default:
            break;
        }
    } while ((depth || walk->unplaced) && dwarf_siblingof(&die, &die) == 0);
}

static void add_line(struct query *query, Dwarf_Die *unit, size_t index)
{
    struct answer *answer = &query->answers[index];
    if (!answer->positions)
        answer_add_position(answer, (struct source_position){0});
    Dwarf_Line *line = dwarf_getsrc_die(unit, query->addresses[index]);
    int number;
    if (line && dwarf_lineno(line, &number) == 0 && number > 0) {
        innermost(answer)->file = source_path(query, unit, dwarf_linesrc(line, NULL, NULL));
        innermost(answer)->line = number;
    }
}

/* With split DWARF, `unit` has the ranges and lines, and `contents` the rest. Returns a count. */
static size_t place_in_unit(struct unit_walk *walk, Dwarf_Die *unit, Dwarf_Die *contents)
{
    struct query *query = walk->query;
    g_autoptr(GArray) indices = NULL;
    for (struct covered at = {unit}; next_covered(query, &at);) {
        if (query->answers[at.index].positions)
            continue;
        indices = indices ?: g_array_new(false, false, sizeof(size_t));
        g_array_append_val(indices, at.index);
    }
    if (!indices)
        return 0;
    walk->unplaced = indices->len;
    /* Lambdas and nested functions are rare, and finding them means reading every DIE. */
    for (int pass = 0; pass < 2 && walk->unplaced; pass++) {
        walk->seeks_nested = pass;
        walk_children(walk, contents, 0, 0);
    }
    for (guint i = 0; i < indices->len; i++)
        add_line(query, unit, g_array_index(indices, size_t, i));
    return indices->len;
}

static bool holds_any_address(const struct query *query, Dwarf_Die *unit)
{
    return next_covered(query, &(struct covered){unit});
}

/* For the offset of each unit that .debug_aranges lists, whether it holds an address. */
static GHashTable *listed_units(const struct query *query, Dwarf *dwarf)
{
    GHashTable *units = g_hash_table_new(NULL, NULL);
    Dwarf_Aranges *ranges;
    size_t count;
    if (dwarf_getaranges(dwarf, &ranges, &count) != 0)
        return units;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off offset;
        dwarf_getarangeinfo(dwarf_onearange(ranges, i), &start, &size, &offset);
        size_t at = query_first_from(query, start);
        bool holds_any = at < query->count && query->addresses[at] - start < size;
        if (holds_any || !g_hash_table_contains(units, GSIZE_TO_POINTER(offset)))
            g_hash_table_insert(units, GSIZE_TO_POINTER(offset), GINT_TO_POINTER(holds_any));
    }
    return units;
}

const char *name_from_dwarf(struct query *query, Dwarf *dwarf, struct split_units *split_units)
{
    g_autoptr(GHashTable) declared = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct unit_walk walk = {.query = query, .declared = declared};
    g_autoptr(GHashTable) listed = listed_units(query, dwarf);
    Dwarf_CU *unit = NULL;
    Dwarf_Die die, split;
    uint8_t type;
    for (size_t placed = 0; placed < query->count;) {
        int status = dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL);
        if (status != 0)
            return status < 0 ? dwarf_errmsg(-1) : NULL;
        if (!die.addr)
            return "a unit has an unknown version";
        void *holds_any;
        if (g_hash_table_lookup_extended(listed, GSIZE_TO_POINTER(dwarf_dieoffset(&die)), NULL,
                                         &holds_any) &&
            !holds_any)
            continue;
        if (type == DW_UT_skeleton && holds_any_address(query, &die) &&
            split_units_find(split_units, &die, &split))
            placed += place_in_unit(&walk, &die, &split);
        else
            placed += place_in_unit(&walk, &die, &die);
    }
    return NULL;
}
