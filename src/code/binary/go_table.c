#include "code/binary/go_table.h"

#include "code/binary/cursor.h"
#include "common/base/order.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
#define MODULE_TEXT_OFFSET (22 * 8) /* of runtime.moduledata's `text` */
#define INLINING_SERIES 2           /* PCDATA_InlTreeIndex */
#define INLINING_TREE 3             /* FUNCDATA_InlTree */
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

static struct byte_cursor table_at(const struct go_table *table, uint64_t offset)
{
    return byte_cursor_at(table->bytes, table->size, offset);
}

static uint32_t word_at(const struct go_table *table, uint64_t offset)
{
    struct byte_cursor cursor = table_at(table, offset);
    return take_unsigned(&cursor, 4);
}

static const char *string_at(const struct go_table *table, uint64_t offset)
{
    struct byte_cursor cursor = table_at(table, offset);
    return take_string(&cursor);
}

static struct go_table section_bytes(const struct elf_file *file, const char *name)
{
    Elf_Data *data = elf_rawdata(elf_file_section(file, name, NULL), NULL);
    return data && data->d_buf ? (struct go_table){data->d_buf, data->d_size}
                               : (struct go_table){0};
}

/* From Go 1.26, only the description of the module says where its code starts. */
static uint64_t text_start_of_module(const struct elf_file *file)
{
    struct go_table module = section_bytes(file, ".go.module");
    if (!module.bytes)
        return 0;
    struct byte_cursor cursor = table_at(&module, MODULE_TEXT_OFFSET);
    return take_unsigned(&cursor, 8);
}

/* `found` has only its bytes so far. */
static bool read_header(struct go_table *table, const struct elf_file *file, struct go_table found)
{
    struct byte_cursor cursor = table_at(&found, 0);
    uint32_t magic = take_unsigned(&cursor, 6);
    found.has_start_lines = magic == MAGIC_GO_1_20;
    found.instruction_unit = take_unsigned(&cursor, 1);
    uint8_t pointer_size = take_unsigned(&cursor, 1);
    uint64_t file_count;
    uint64_t *fields[] = {&found.function_count, &file_count,  &found.text_start, &found.names,
                          &found.units,          &found.files, &found.values,     &found.functions};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        *fields[i] = take_unsigned(&cursor, 8);
    if (cursor.failed || (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || pointer_size != 8 ||
        found.function_count >= found.size / 8)
        return false;
    found.text_start = found.text_start ?: text_start_of_module(file);
    const GElf_Phdr *segment = segment_holding(file->segments, found.text_start);
    if (!found.text_start || !segment || !(segment->p_flags & PF_X))
        return false;
    *table = found;
    return true;
}

void go_table_init(struct go_table *table, const struct elf_file *file)
{
    *table = (struct go_table){0};
    struct go_table own = section_bytes(file, ".gopclntab");
    if (!own.bytes)
        own = section_bytes(file, ".data.rel.ro.gopclntab");
    if (own.bytes) {
        read_header(table, file, own);
    } else if (elf_file_section(file, ".go.buildinfo", NULL)) {
        /* A C linker merges the table of a position-independent program into this section. */
        struct go_table merged = section_bytes(file, ".data.rel.ro");
        for (size_t at = 0; at < merged.size && !table->bytes; at += 8) {
            if ((word_at(&merged, at) | 1) == MAGIC_GO_1_20)
                read_header(table, file, (struct go_table){merged.bytes + at, merged.size - at});
        }
    }
}

/* The index is pairs of a start and a record's offset, and then the end of the last function. */
static uint64_t function_start(const struct go_table *table, uint64_t index)
{
    return table->text_start + word_at(table, table->functions + index * 8);
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    if (!table->bytes || address < function_start(table, 0) ||
        address >= function_start(table, table->function_count))
        return false;
    uint64_t low =
        COUNT_WHILE(i, MAX(table->function_count, 1) - 1, function_start(table, i + 1) <= address);
    uint64_t record = table->functions + word_at(table, table->functions + low * 8 + 4);
    uint8_t flags = word_at(table, record + (table->has_start_lines ? 40 : 36)) >> 8;
    *function = (struct go_function){
        .range = {function_start(table, low), function_start(table, low + 1)},
        .name = string_at(table, table->names + word_at(table, record + 4)),
        .is_outermost = flags & FLAG_TOP_FRAME,
        .switches_stack = flags & FLAG_WRITES_SP,
        .frame_sizes = word_at(table, record + 16),
        .file_numbers = word_at(table, record + 20),
        .lines = word_at(table, record + 24),
        .unit = word_at(table, record + 32),
        .record = record,
    };
    return function->name != NULL;
}

/* A series is pairs of a zigzag change in the value and the length of code that it holds for. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint32_t series, uint64_t address)
{
    struct byte_cursor cursor = table_at(table, table->values + series);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function->range.start; series && !cursor.failed;) {
        uint32_t change = take_leb128(&cursor);
        if (!change && end != function->range.start)
            break;
        value += (change >> 1) ^ -(change & 1);
        end += take_leb128(&cursor) * table->instruction_unit;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
                            uint64_t address)
{
    return value_at(table, function, function->frame_sizes, address);
}

const char *go_table_line(const struct go_table *table, const struct go_function *function,
                          uint64_t address, uint32_t *line)
{
    int32_t file = value_at(table, function, function->file_numbers, address);
    int32_t number = value_at(table, function, function->lines, address);
    if (file < 0 || number < 0)
        return NULL;
    *line = number;
    uint64_t slot = table->units + ((uint64_t)function->unit + file) * 4;
    return string_at(table, table->files + word_at(table, slot));
}

/* runtime.moduledata has no name in a stripped program, but repeats what the table says. */
static uint64_t function_data_address(const struct go_table *table, struct go_table data)
{
    uint64_t words[41];
    for (size_t at = 0; at + sizeof words <= data.size; at += 8) {
        memcpy(words, data.bytes + at, sizeof words);
        if (words[MODULE_TEXT_OFFSET / 8] == table->text_start &&
            words[1] - words[0] == table->names && words[17] == table->function_count + 1)
            return words[table->has_start_lines ? 40 : 38];
    }
    return 0;
}

void go_table_load_inlining(struct go_table *table, const struct elf_file *file)
{
    if (!table->bytes)
        return;
    uint64_t address = function_data_address(table, section_bytes(file, ".go.module"))
                           ?: function_data_address(table, section_bytes(file, ".noptrdata"));
    const GElf_Phdr *segment = address ? segment_holding(file->segments, address) : NULL;
    uint64_t skipped = segment ? address - segment->p_vaddr : 0;
    Elf_Data *data = segment ? elf_getdata_rawchunk(file->elf, segment->p_offset + skipped,
                                                    segment->p_filesz - skipped, ELF_T_BYTE)
                             : NULL;
    table->function_data = data ? data->d_buf : NULL;
    table->function_data_size = data ? data->d_size : 0;
}

/* After a function's record come the offsets of its series, and then those of its data. */
bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
                           uint64_t address, struct go_inlined_call *call)
{
    bool is_new = table->has_start_lines;
    uint64_t series = function->record + (is_new ? 44 : 40);
    uint64_t series_count = word_at(table, function->record + 28);
    if (!table->function_data || series_count <= INLINING_SERIES ||
        word_at(table, series - 4) >> 24 <= INLINING_TREE)
        return false;
    int32_t index =
        value_at(table, function, word_at(table, series + 4 * INLINING_SERIES), address);
    if (index < 0)
        return false;
    uint64_t tree = word_at(table, series + 4 * (series_count + INLINING_TREE));
    struct byte_cursor node = byte_cursor_at(table->function_data, table->function_data_size,
                                             tree + (is_new ? index * 16L + 4 : index * 20L + 12));
    call->name = string_at(table, table->names + take_unsigned(&node, 4));
    call->site = function->range.start + take_unsigned(&node, 4);
    call->first_line = is_new ? take_unsigned(&node, 4) : 0;
    return !node.failed && call->name && range_contains(function->range, call->site);
}
