#include "common/wire/python/objects.h"

#define TYPE_NAME 24
#define BYTES_CONTENT 32

#define STRING_STATE 32
#define STATE_IS_COMPACT 0x20
#define STATE_IS_ASCII 0x40

#define LONGEST_LINE_TABLE (256 << 10)

static bool read_bytes(struct python_reader *reader, void *to, uint64_t address, size_t size,
                       bool is_kept)
{
    const struct python_memory *memory = reader->memory;
    reader->has_failed =
        reader->has_failed || !memory->read(memory->context, to, address, size, is_kept);
    return !reader->has_failed;
}

uint64_t python_read(struct python_reader *reader, uint64_t address, size_t size, bool is_kept)
{
    uint64_t value = 0;
    return read_bytes(reader, &value, address, size, is_kept) ? value : 0;
}

/* By the type's name: a program that embeds Python may have its own copy of PyCode_Type. */
bool python_is_code(struct python_reader *reader, uint64_t object)
{
    uint64_t type = python_read(reader, object + OBJECT_TYPE, 8, true);
    if (type != reader->code_type &&
        python_read(reader, python_read(reader, type + TYPE_NAME, 8, true), 5, true) ==
            0x65646f63 /* "code" */)
        reader->code_type = type;
    return type && type == reader->code_type;
}

static size_t put_utf8(uint8_t *text, uint32_t point)
{
    static const uint8_t leaders[] = {0, 0xc0, 0xe0, 0xf0};
    size_t followers = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    for (size_t i = followers; i > 0; i--, point >>= 6)
        text[i] = 0x80 | (point & 0x3f);
    text[0] = leaders[followers] | point;
    return followers + 1;
}

size_t python_read_string(struct python_reader *reader, uint64_t string, uint8_t *text, size_t room)
{
    const uint16_t *offsets = reader->python->offsets;
    uint64_t length = python_read(reader, string + OBJECT_LENGTH, 8, true);
    uint64_t state = python_read(reader, string + STRING_STATE, 1, true), width = state >> 2 & 7;
    if (!(state & STATE_IS_COMPACT)) { /* of a subclass, whose text lies elsewhere */
        if (room)
            text[0] = '?';
        return room > 0;
    }
    if (state & STATE_IS_ASCII) {
        size_t size = length < room ? length : room;
        return read_bytes(reader, text, string + offsets[STRING_ASCII_TEXT], size, true) ? size : 0;
    }
    size_t size = 0;
    for (uint64_t i = 0; i < length && size + 4 <= room && width <= 4 && !reader->has_failed; i++)
        size += put_utf8(
            text + size,
            python_read(reader, string + offsets[STRING_WIDE_TEXT] + i * width, width, true));
    return size;
}

/* The content of a bytes object, a piece at a time. */
struct table {
    struct python_reader *reader;
    uint64_t address, left;
    size_t at, size;
    uint8_t piece[256];
};

/* Negative at the end. */
static inline int next_byte(struct table *table)
{
    if (table->at == table->size) {
        size_t size = table->left < sizeof table->piece ? table->left : sizeof table->piece;
        if (!size || !read_bytes(table->reader, table->piece, table->address, size, true))
            return -1;
        table->address += size;
        table->left -= size;
        table->size = size;
        table->at = 0;
    }
    return table->piece[table->at++];
}

/* Each pair is a number of bytes of code, and the change of line ahead of them. */
static bool search_pairs(struct table *table, int64_t instruction, int64_t *line)
{
    for (int64_t end = 0, size; (size = next_byte(table)) >= 0;) {
        int change = next_byte(table);
        bool has_line = change != 0x80;
        *line += !has_line ? 0 : change > 0x80 ? change - 0x100 : change;
        if ((end += size) > 2 * instruction)
            return has_line;
    }
    return false;
}

static int64_t take_signed(struct table *table)
{
    uint32_t value = 0;
    for (int shift = 0, byte = 0x40; shift < 32 && byte > 0 && (byte & 0x40); shift += 6) {
        byte = next_byte(table);
        value |= (uint32_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : value >> 1;
}

/* Only an entry's first byte has its top bit set. It holds a form and a number of instructions. */
static bool search_locations(struct table *table, int64_t instruction, int64_t *line)
{
    enum {
        SAME_LINE = 10,
        NEXT_BUT_ONE = 12,
        NO_LOCATION = 15
    };
    for (int64_t end = 0, byte; (byte = next_byte(table)) >= 0;) {
        if (byte < 0x80)
            continue;
        int64_t form = byte >> 3 & 15;
        if (form >= SAME_LINE && form != NO_LOCATION)
            *line += form <= NEXT_BUT_ONE ? form - SAME_LINE : take_signed(table);
        if ((end += (byte & 7) + 1) > instruction)
            return form != NO_LOCATION;
    }
    return false;
}

bool python_find_line(struct python_reader *reader, uint64_t code, int64_t instruction,
                      int64_t *line)
{
    const struct python *python = reader->python;
    *line = 0;
    if (instruction < 0) /* it has not begun */
        return true;
    uint64_t bytes = python_read(reader, code + python->offsets[CODE_LINES], 8, true);
    uint64_t size = python_read(reader, bytes + OBJECT_LENGTH, 8, true);
    struct table table;
    table.reader = reader;
    table.address = bytes + BYTES_CONTENT;
    table.left = size < LONGEST_LINE_TABLE ? size : LONGEST_LINE_TABLE;
    table.at = table.size = 0;
    return python->nesting == NESTING_ONE_FRAME_EACH ? search_pairs(&table, instruction, line)
                                                     : search_locations(&table, instruction, line);
}
