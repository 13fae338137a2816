/* Asks each source that an ELF binary may have, the most telling first. */
#include <elfutils/libdwelf.h>

#include "code/binary/debug_data.h"
#include "code/binary/debug_file.h"
#include "code/binary/function_index.h"
#include "code/binary/go_table.h"
#include "code/symbols/sources.h"

static bool has_dwarf(const struct elf_file *file)
{
    return file && debug_data_main_section(file, DEBUG_FOR_SOURCE);
}

static struct elf_file *find_debug_file(const struct module_identity *module,
                                        const struct elf_file *file, const char **reason)
{
    if (has_dwarf(file))
        return NULL;
    struct elf_file *found = debug_file_find(module->path, module->build_id, file)
                                 ?: debug_file_download(module->build_id, reason);
    /* prelink moves a binary and leaves its debug file behind. */
    if (found && file && found->first_address != file->first_address)
        g_clear_pointer(&found, elf_file_close);
    return found;
}

/* dwz moves what several files have in common to one more. libdw finds it if it is installed. */
static struct debug_data *fetch_shared_part(Dwarf *dwarf, const char **reason)
{
    const char *path;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &id);
    if (size <= 0 || dwarf_getalt(dwarf))
        return NULL;
    *reason = "the file that dwz moved a part of it to is missing";
    g_autofree char *build_id = build_id_to_text(id, size);
    g_autoptr(ElfFile) file =
        debug_file_find(path, build_id, NULL) ?: debug_file_download(build_id, reason);
    struct debug_data *shared = file ? debug_data_open(file, DEBUG_FOR_SOURCE, reason) : NULL;
    if (shared)
        dwarf_setalt(dwarf, shared->dwarf);
    return shared;
}

static const char *add_source_positions(struct query *query, const struct elf_file *file)
{
    const char *reason;
    struct debug_data *debug = debug_data_open(file, DEBUG_FOR_SOURCE, &reason);
    if (!debug)
        return reason;
    struct debug_data *shared = fetch_shared_part(debug->dwarf, &reason);
    reason = name_from_dwarf(query, debug->dwarf) ?: reason;
    debug_data_close(debug);
    debug_data_close(shared);
    return reason;
}

static void name_from_go_table(struct query *query, const struct elf_file *file)
{
    struct go_table table;
    go_table_init(&table, file);
    for (size_t i = 0; i < query->count; i++) {
        struct answer *answer = &query->answers[i];
        struct go_function function;
        if (answer->name || !go_table_find(&table, query->addresses[i], &function))
            continue;
        answer->name = query_keep(query, function.name);
        answer->function = function.range;
        struct source_position position = {0}, entry = {0};
        position.file = go_table_line(&table, &function, query->addresses[i], &position.line);
        position.file = query_keep(query, position.file);
        entry.file = go_table_line(&table, &function, function.range.start, &entry.line);
        position.function_file = query_keep(query, entry.file);
        position.function_line = entry.line;
        answer_add_position(answer, position);
    }
}

static void name_from_stripped_file(struct query *query, const struct elf_file *file,
                                    const struct function_index *functions)
{
    if (query_is_named(query))
        return;
    g_autoptr(ElfFile) embedded = debug_file_embedded(file);
    name_from_symbol_table(query, file, SHT_DYNSYM, functions);
    name_from_symbol_table(query, embedded, SHT_SYMTAB, functions);
    name_from_go_table(query, file);
    for (size_t i = 0; i < query->count; i++) {
        struct address_range range;
        if (!query->answers[i].function.start &&
            function_index_find(functions, query->addresses[i], &range))
            query->answers[i].function = range;
    }
}

/* Either file may be NULL. Returns NULL, or why the debug data could not be used. */
static const char *consult_files(struct query *query, const struct elf_file *file,
                                 const struct elf_file *debug, const struct binary *held)
{
    bool is_held = held && held->tables && held->tables->file;
    struct function_index *own = is_held ? NULL : function_index_from_eh_frame(file);
    const struct function_index *functions = is_held ? held->tables->eh_frame.functions : own;
    if (file)
        name_plt_stubs(query, file);
    name_from_symbol_table(query, file, SHT_SYMTAB, functions);
    name_from_symbol_table(query, debug, SHT_SYMTAB, functions);
    const char *reason = NULL;
    if (has_dwarf(debug ?: file))
        reason = add_source_positions(query, debug ?: file);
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
    g_autoptr(ElfFile) debug = find_debug_file(module, file, &reason);
    if (!file && !debug)
        return g_strdup_printf("no names for %s: it has been changed or removed since it ran",
                               path);

    query_shift(query, (file ?: debug)->first_address);
    reason = consult_files(query, file, debug, held) ?: reason;
    if ((file && elf_file_was_rewritten(file)) || (debug && elf_file_was_rewritten(debug))) {
        query_forget_answers(query);
        return g_strdup_printf("no names for %s: it changed while it was being read", path);
    }
    if (file && !debug && has_ruined_sections(file))
        return g_strdup_printf("no names for %s: its section headers are corrupt", path);
    return reason ? g_strdup_printf("cannot read the debug data of %s: %s", path, reason) : NULL;
}
