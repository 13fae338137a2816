/*
 * Usage: compare_with_tables BINARY
 * Works out every frame of the binary's .text from the instructions, as if it had no unwind tables,
 * and compares with what they say. Prints totals as "KEY NUMBER", and disagreements on stderr.
 */
#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "code/binary/frame_tables.h"
#include "code/unwind/cpu.h"

/* How far below the CFA the table says that a register is saved; 0 if it is not. */
static int64_t saved_at(Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    return dwarf_frame_register(frame, number, room, &operations, &count) == 0 && count == 2
               ? -(int64_t)operations[1].number
               : 0;
}

/* Tables may tell of a save some instructions late, and seldom tell of a restore. */
static bool may_be_same(int64_t listed, int64_t traced, bool is_at_call)
{
    return listed == traced || (!is_at_call && (!listed || !traced));
}

static bool agrees(const struct cpu *cpu, Dwarf_Frame *frame, const Dwarf_Op *cfa,
                   const struct frame_layout *layout, bool is_at_call)
{
    int64_t offset = (int64_t)cfa->number2;
    bool has_same_cfa = cfa->number == cpu->stack_pointer
                            ? offset == layout->depth || layout->depth == DEPTH_UNKNOWN
                            : offset == layout->frame_pointer_at && layout->has_record;
    return has_same_cfa &&
           may_be_same(saved_at(frame, cpu->return_address), layout->return_address_at,
                       is_at_call) &&
           may_be_same(saved_at(frame, cpu->frame_pointer), layout->frame_pointer_at, is_at_call);
}

int main(int argc, char **argv)
{
    g_autoptr(ElfFile) file = argc == 2 ? elf_file_open(open_regular_file(argv[1])) : NULL;
    GElf_Shdr text;
    if (!file || !elf_file_section(file, ".text", &text))
        return 2;
    g_autofree uint8_t *code = g_malloc0(text.sh_size + DECODER_REACH + DECODER_REACH);
    if (pread(file->fd, code + DECODER_REACH, text.sh_size, (off_t)text.sh_offset) < 0)
        return 2;
    bool is_x86 = file->header.e_machine == EM_X86_64;
    const struct cpu *cpu = is_x86 ? &cpu_x86_64 : &cpu_aarch64;
    struct frame_tables *tables = frame_tables_load(elf_file_reopen(file));
    struct code_map *map = NULL;
    unsigned instructions = 0, unknown = 0, wrong = 0, misplaced = 0;
    uint64_t last_complaint = 0;
    struct instruction instruction;
    for (uint64_t offset = 0; offset < text.sh_size; offset += instruction.length) {
        uint64_t address = text.sh_addr + offset;
        instruction = (is_x86 ? decode_x86_64 : decode_aarch64)(code + DECODER_REACH + offset);
        struct address_range listed, traced;
        g_autofree Dwarf_Frame *frame = NULL;
        Dwarf_Op *cfa;
        size_t count;
        if (instruction.flow == FLOW_PADDING || instruction.flow == FLOW_TRAP ||
            !frame_table_find(&tables->eh_frame, address, &listed, &frame) || !frame ||
            dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 ||
            listed.start == file->header.e_entry)
            continue;
        if (!map || !code_map_covers(map, address)) {
            code_map_destroy(map);
            map = code_map_create(file, (struct address_range){0, UINT64_MAX}, file->header.e_entry,
                                  address);
        }
        const struct frame_layout *layout = code_map_layout(map, address);
        const char *complaint = NULL;
        instructions++;
        if (!layout || !layout_finds_caller(layout)) {
            unknown++;
            complaint = "unknown";
        } else if (!agrees(cpu, frame, cfa, layout, instruction.flow == FLOW_CALL)) {
            wrong++;
            complaint = "wrong";
        } else if (!code_map_function(map, address, &traced) || traced.start != listed.start) {
            misplaced++;
        }
        if (complaint && last_complaint != listed.start) {
            last_complaint = listed.start;
            fprintf(stderr, "%s at %#" PRIx64 " in %#" PRIx64 "\n", complaint, address,
                    listed.start);
        }
    }
    printf("instructions %u\nunknown %u\nwrong %u\nmisplaced %u\n", instructions, unknown, wrong,
           misplaced);
    code_map_destroy(map);
    frame_tables_destroy(tables);
    return 0;
}
