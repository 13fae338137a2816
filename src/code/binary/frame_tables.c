#include "code/binary/frame_tables.h"

struct frame_tables *frame_tables_load(struct elf_file *file)
{
    struct frame_tables *tables = g_new0(struct frame_tables, 1);
    if (!file) {
        tables->eh_frame.functions = function_index_from_eh_frame(NULL);
        return tables;
    }
    tables->file = file;
    go_table_init(&tables->go, file);
    tables->eh_frame.rules = dwarf_getcfi_elf(file->elf);
    tables->eh_frame.functions = function_index_from_eh_frame(file);
    if (elf_file_was_rewritten(file)) {
        frame_tables_destroy(tables);
        return frame_tables_load(NULL);
    }
    elf_file_detach(file);
    return tables;
}

static struct debug_data *open_debug_frame(const struct elf_file *file)
{
    const char *reason;
    if (!file || !debug_data_main_section(file, DEBUG_FOR_UNWINDING))
        return NULL;
    struct debug_data *debug = debug_data_open(file, DEBUG_FOR_UNWINDING, &reason);
    if (debug && elf_file_was_rewritten(file))
        g_clear_pointer(&debug, debug_data_close);
    return debug;
}

void frame_tables_load_debug_frame(struct frame_tables *tables, const struct elf_file *file,
                                   const char *path, const struct debug_places *places)
{
    tables->debug = open_debug_frame(file);
    if (file && !tables->debug) {
        g_autoptr(ElfFile) separate = debug_file_find(places, path, file->build_id, file);
        if (separate && separate->first_address == file->first_address)
            tables->debug = open_debug_frame(separate);
    }
    if (!tables->debug) {
        tables->debug_frame.functions = function_index_from_debug_frame(NULL, NULL);
        return;
    }
    struct elf_file *view = tables->debug->file;
    Elf_Data *section = elf_getdata(debug_data_main_section(view, DEBUG_FOR_UNWINDING), NULL);
    tables->debug_frame.rules = dwarf_getcfi(tables->debug->dwarf);
    tables->debug_frame.functions = function_index_from_debug_frame(view, section);
    elf_file_detach(view);
}

void frame_tables_destroy(struct frame_tables *tables)
{
    if (!tables)
        return;
    dwarf_cfi_end(tables->eh_frame.rules);
    function_index_destroy(tables->eh_frame.functions);
    function_index_destroy(tables->debug_frame.functions);
    g_slist_free_full(tables->code_maps, (GDestroyNotify)code_map_destroy);
    debug_data_close(tables->debug);
    elf_file_close(tables->file);
    g_free(tables);
}

bool frame_table_find(const struct frame_table *table, uint64_t address,
                      struct address_range *function, Dwarf_Frame **rule)
{
    if (!function_index_find(table->functions, address, function))
        return false;
    if (rule && dwarf_cfi_addrframe(table->rules, address, rule) != 0)
        *rule = NULL;
    return true;
}
