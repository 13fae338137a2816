/*
 * Usage: name_addresses FILE <ADDRESSES
 * Reads the file's own addresses, ascending and in hex. Prints a line for each, with the function,
 * file and line of every position between tabs, outermost first.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "code/binary/elf_file.h"
#include "code/symbols/symbolizer.h"

static void print_symbol(void *unused G_GNUC_UNUSED, size_t index G_GNUC_UNUSED,
                         const struct symbol *symbol)
{
    for (size_t i = 0; i < symbol->position_count; i++) {
        const struct source_position *position = &symbol->positions[i];
        printf("%s%s\t%s\t%" PRIu32, i ? "\t" : "", position->function, position->file ?: "",
               position->line);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    g_autoptr(ElfFile) file = argc == 2 ? elf_file_open(open_regular_file(argv[1])) : NULL;
    if (!file)
        return 2;
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        uint64_t address = strtoull(line, NULL, 16) - file->first_address;
        g_array_append_val(addresses, address);
    }
    struct module_identity module = {MODULE_FILE, argv[1], file->build_id, file->version};
    g_autofree char *problem = symbolize_module(NULL, &module, (uint64_t *)addresses->data,
                                                addresses->len, print_symbol, NULL);
    if (problem)
        fprintf(stderr, "%s\n", problem);
    return 0;
}
