#include "code/binary/jit_formats.h"

#include <string.h>

#define LONGEST_NAME 8192

static bool take_hex(char **at, uint64_t *value)
{
    char *start = *at + strspn(*at, " \t");
    *value = g_ascii_strtoull(start, at, 16);
    return g_ascii_isxdigit(*start) && g_ascii_isspace(**at);
}

bool read_perf_map(struct jit_growth *growth, struct jit_table *table)
{
    char line[LONGEST_NAME];
    size_t length = 0;
    fseeko(growth->file, (off_t)growth->start, SEEK_SET);
    for (uint64_t offset = growth->start; offset++ < growth->end;) {
        int byte = getc_unlocked(growth->file);
        if (byte == EOF)
            break;
        if (byte != '\n') {
            line[length] = (char)byte;
            length += length + 1 < sizeof line;
            continue;
        }
        line[length] = '\0';
        length = 0;
        growth->start = offset;
        char *at = g_str_has_prefix(line, "\xef\xbb\xbf") ? line + 3 : line;
        uint64_t start, size;
        if (take_hex(&at, &start) && take_hex(&at, &size) &&
            !jit_table_add(table, (struct address_range){start, start + size}, growth->written,
                           g_strstrip(at)))
            return false;
    }
    return true;
}

#define DUMP_MAGIC 0x4a695444

enum {
    CODE_LOAD,
    CODE_MOVE
};

struct dump_record {
    uint32_t type, size;
    uint64_t time;
    uint32_t pid, tid;
    uint64_t virtual_address;
    union {
        struct {
            uint64_t address, size, index;
            char name[LONGEST_NAME];
        } load;
        struct {
            uint64_t old_address, address, size;
        } move;
    };
};

/* Some compilers count cycles, or use another clock. Their records could be from any time. */
static struct period time_of(const struct dump_record *record, struct period life)
{
    bool is_credible = record->time >= life.from && record->time <= life.to;
    return is_credible ? (struct period){record->time, record->time} : ANY_TIME;
}

static bool add_record(const struct dump_record *record, struct period made,
                       struct jit_table *table)
{
    if (record->type == CODE_LOAD) {
        uint64_t start = record->load.address;
        return jit_table_add(table, (struct address_range){start, start + record->load.size}, made,
                             record->load.name);
    }
    const GPtrArray *moved = jit_table_find(table, record->move.old_address, made);
    uint64_t start = record->move.address;
    return jit_table_add(table, (struct address_range){start, start + record->move.size}, made,
                         moved->len == 1 ? ((struct jit_entry *)moved->pdata[0])->name
                                         : "(moved code)");
}

static size_t read_at(FILE *file, uint64_t offset, void *buffer, size_t size)
{
    return fseeko(file, (off_t)offset, SEEK_SET) == 0 ? fread(buffer, 1, size, file) : 0;
}

bool read_jitdump(struct jit_growth *growth, struct jit_table *table)
{
    struct {
        uint32_t magic, version, size;
    } header;
    if (!growth->start) {
        if (read_at(growth->file, 0, &header, sizeof header) < sizeof header ||
            header.magic != DUMP_MAGIC || header.size < sizeof header || header.size > growth->end)
            return true;
        growth->start = header.size;
    }
    struct dump_record record;
    size_t head = offsetof(struct dump_record, pid), fixed = offsetof(typeof(record), load.name);
    while (read_at(growth->file, growth->start, &record, head) == head && record.size >= head &&
           growth->start + record.size <= growth->end) {
        growth->start += record.size;
        size_t size = MIN(record.size, sizeof record - 1);
        if (record.type > CODE_MOVE || size < fixed ||
            fread((char *)&record + head, size - head, 1, growth->file) != 1)
            continue;
        record.load.name[size - fixed] = '\0';
        if (!add_record(&record, time_of(&record, growth->life), table))
            return false;
    }
    return true;
}
