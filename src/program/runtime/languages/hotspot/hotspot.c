/*
 * HotSpot's compilers note which inlined method code belongs to only where a thread may be stopped,
 * unless DebugNonSafepoints is set. That flag changes no code, and the command line still wins.
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "program/runtime/languages/language.h"
#include "program/runtime/safe/symbols.h"

/* The machine describes its own structures, in tables whose layout it exports too. */
struct table {
    const char *rows;
    uint64_t stride, type_name;
};

static uint64_t word_at(const char *address)
{
    return address ? *(const uint64_t *)address : 0;
}

static uint64_t exported(const struct link_map *object, const char *name)
{
    return word_at(symbol_find_in(object, name));
}

static bool has_text(const char *row, uint64_t column, const char *wanted)
{
    const char *text = (const char *)word_at(row + column);
    return text && strcmp(text, wanted) == 0;
}

/* A cell of the row on JVMFlag, or with `member` on that member of it; 0 if there is none. */
static uint64_t look_up(struct table table, uint64_t member_column, const char *member,
                        uint64_t column)
{
    for (const char *row = table.rows; table.stride && word_at(row + table.type_name);
         row += table.stride) {
        if (has_text(row, table.type_name, "JVMFlag") &&
            (!member || has_text(row, member_column, member)))
            return word_at(row + column);
    }
    return 0;
}

/* Before the machine reads its options. */
static void ask_for_positions(const struct link_map *object)
{
    struct table members = {(const char *)exported(object, "gHotSpotVMStructs"),
                            exported(object, "gHotSpotVMStructEntryArrayStride"),
                            exported(object, "gHotSpotVMStructEntryTypeNameOffset")};
    struct table types = {(const char *)exported(object, "gHotSpotVMTypes"),
                          exported(object, "gHotSpotVMTypeEntryArrayStride"),
                          exported(object, "gHotSpotVMTypeEntryTypeNameOffset")};
    static atomic_bool has_asked; /* later, it would overrule the command line */
    if (!members.rows || !types.rows || atomic_exchange(&has_asked, true))
        return;
    uint64_t member = exported(object, "gHotSpotVMStructEntryFieldNameOffset");
    uint64_t address = exported(object, "gHotSpotVMStructEntryAddressOffset");
    uint64_t offset = exported(object, "gHotSpotVMStructEntryOffsetOffset");
    uint64_t size = look_up(types, 0, NULL, exported(object, "gHotSpotVMTypeEntrySizeOffset"));
    uint64_t name = look_up(members, member, "_name", offset);
    uint64_t value = look_up(members, member, "_addr", offset);
    uint64_t count = word_at((const char *)look_up(members, member, "numFlags", address));
    const char *flag =
        (const char *)word_at((const char *)look_up(members, member, "flags", address));
    for (; flag && size && name != value && count--; flag += size) {
        if (has_text(flag, name, "DebugNonSafepoints"))
            *(bool *)word_at(flag + value) = true;
    }
}

const struct language hotspot_inside = {.notice = ask_for_positions};
