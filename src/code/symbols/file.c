/* Asks each source that an ELF binary may have, the most telling first. */
#include <string.h>

#include "code/binary/code_map.h"
#include "code/binary/debug_data.h"
#include "code/binary/debug_file.h"
#include "code/binary/function_index.h"
#include "code/symbols/sources.h"

static bool has_dwarf(const struct elf_file *file)
{
    return file && debug_data_main_section(file, DEBUG_FOR_SOURCE);
}

static const struct debug_places *places_of(const struct binary *held)
{
    return held ? &held->debug_places : NULL;
}

static struct elf_file *find_debug_file(const struct module_identity *module,
                                        const struct binary *held, const struct elf_file *file,
                                        const char **reason)
{
    if (has_dwarf(file))
        return NULL;
    struct elf_file *found = debug_file_find(places_of(held), module->path, module->build_id, file)
                                 ?: debug_file_download(module->build_id, reason);
    /* prelink moves a binary and leaves its debug file behind. */
    if (found && file && found->first_address != file->first_address)
        g_clear_pointer(&found, elf_file_close);
    return found;
}

/* dwz moves what several files have in common to one more. */
static struct debug_data *open_shared_part(const struct elf_file *file, const struct binary *held,
                                           const char **reason)
{
    g_autofree char *id = NULL;
    g_autoptr(ElfFile) shared = debug_file_find_shared(places_of(held), file, &id);
    if (!id)
        return NULL;
    *reason = "the file that dwz moved a part of it to is missing";
    shared = shared ?: debug_file_download(id, reason);
    return shared ? debug_data_open(shared, DEBUG_FOR_SOURCE, reason) : NULL;
}

static const char *add_source_positions(struct query *query, const struct elf_file *file,
                                        const char *path, const struct binary *held)
{
    const char *reason;
    struct debug_data *debug = debug_data_open(file, DEBUG_FOR_SOURCE, &reason);
    if (!debug)
        return reason;
    struct debug_data *shared = open_shared_part(file, held, &reason);
    if (shared)
        dwarf_setalt(debug->dwarf, shared->dwarf);
    struct split_units *split_units = split_units_create(debug, path, places_of(held));
    reason = name_from_dwarf(query, debug->dwarf, split_units) ?: reason;
    if (split_units_missing(split_units)) {
        g_autofree char *text = g_strdup_printf(
            "inlined calls need %s or %s.dwp, which are missing or of another build",
            split_units_missing(split_units), path);
        reason = query_keep(query, text);
    }
    split_units_destroy(split_units);
    debug_data_close(debug);
    debug_data_close(shared);
    return reason;
}

/* Finds the functions of addresses that have none. Returns whether that took the instructions. */
static bool find_functions(struct query *query, const struct elf_file *file,
                           const struct function_index *functions)
{
    struct code_map *map = NULL;
    for (size_t i = 0; i < query->count; i++) {
        struct answer *answer = &query->answers[i];
        uint64_t address = query->addresses[i];
        struct address_range range;
        if (answer->function.start)
            continue;
        if (function_index_find(functions, address, &range)) {
            answer->function = range;
            continue;
        }
        if (!map || !code_map_covers(map, address)) {
            code_map_destroy(map);
            map = code_map_create(file, range, file->header.e_entry, address);
        }
        code_map_function(map, address, &answer->function);
    }
    bool has_traced = map;
    code_map_destroy(map);
    return has_traced;
}

static void name_from_stripped_file(struct query *query, const struct elf_file *file,
                                    const struct function_index *functions)
{
    g_autoptr(ElfFile) embedded = query_is_named(query) ? NULL : debug_file_embedded(file);
    name_from_symbol_table(query, file, SHT_DYNSYM, functions);
    name_from_symbol_table(query, embedded, SHT_SYMTAB, functions);
    name_from_go_table(query, file);
    /* Now that it is known where they end, exported functions without a size can be named too. */
    if (find_functions(query, file, functions))
        name_from_symbol_table(query, file, SHT_DYNSYM, functions);
}

static bool section_mentions(const struct elf_file *file, const char *name, const char *text)
{
    Elf_Data *data = file ? elf_getdata(elf_file_section(file, name, NULL), NULL) : NULL;
    return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
}

static void note_toolchain(struct query *query, const struct elf_file *file)
{
    query->has_ada |= section_mentions(file, ".strtab", "__gnat_") ||
                      section_mentions(file, ".dynstr", "__gnat_");
    query->linker_folds |= section_mentions(file, ".comment", "LLD") ||
                           section_mentions(file, ".comment", "mold") ||
                           section_mentions(file, ".note.gnu.gold-version", "gold");
}

/* Either file may be NULL. Returns NULL, or why the debug data could not be used. */
static const char *consult_files(struct query *query, const struct elf_file *file,
                                 const struct elf_file *debug, const char *path,
                                 const struct binary *held)
{
    bool is_held = held && held->tables && held->tables->file;
    struct function_index *own = is_held ? NULL : function_index_from_eh_frame(file);
    const struct function_index *functions = is_held ? held->tables->eh_frame.functions : own;
    note_toolchain(query, file);
    note_toolchain(query, debug);
    if (file)
        name_plt_stubs(query, file);
    name_from_symbol_table(query, file, SHT_SYMTAB, functions);
    name_from_symbol_table(query, debug, SHT_SYMTAB, functions);
    const char *reason = NULL;
    if (has_dwarf(debug ?: file))
        reason = add_source_positions(query, debug ?: file, path, held);
    if (file)
        name_from_stripped_file(query, file, functions);
    function_index_destroy(own);
    return reason;
}

static bool has_ruined_sections(const struct elf_file *file)
{
    GElf_Shdr header;
    Elf_Scn *names = elf_getscn(file->elf, file->header.e_shstrndx);
    return file->header.e_shoff && file->header.e_shstrndx != SHN_XINDEX &&
           (!gelf_getshdr(names, &header) || !*elf_file_section_name(file, &header));
}

char *name_file(struct query *query, const struct module_identity *module,
                const struct binary *held)
{
    const char *path = module->path, *reason = NULL;
    if (module->stamp == STAMP_UNREAD)
        return *path == '[' ? NULL
                            : g_strdup_printf("no names for %s: it was gone, replaced or "
                                              "unreadable by the time it was first seen",
                                              path);
    g_autoptr(ElfFile) file = module_open(module, held);
    g_autoptr(ElfFile) debug = find_debug_file(module, held, file, &reason);
    if (!file && !debug)
        return g_strdup_printf("no names for %s: it has been changed or removed since it ran",
                               path);

    query_shift(query, (file ?: debug)->first_address);
    reason = consult_files(query, file, debug, path, held) ?: reason;
    if ((file && elf_file_was_rewritten(file)) || (debug && elf_file_was_rewritten(debug))) {
        query_forget_answers(query);
        return g_strdup_printf("no names for %s: it changed while it was being read", path);
    }
    if (file && !debug && has_ruined_sections(file))
        return g_strdup_printf("no names for %s: its section headers are corrupt", path);
    return reason ? g_strdup_printf("cannot read the debug data of %s: %s", path, reason) : NULL;
}
