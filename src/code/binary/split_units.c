#include "code/binary/split_units.h"

#include <dwarf.h>
#include <stdio.h>
#include <string.h>

#include "code/binary/cursor.h"

#define PATH_ROOM 32

enum part {
    PART_INFO,
    PART_ABBREV,
    PART_LINE,
    PART_STRING_OFFSETS,
    PART_RANGES,
    PART_STRINGS,
    PART_COUNT,
};

/* `column` is what a package's index calls it. */
static const struct {
    const char *name;
    uint32_t column;
} parts[PART_COUNT] = {
    {"info.dwo", 1},        {"abbrev.dwo", 3},   {"line.dwo", 4},
    {"str_offsets.dwo", 6}, {"rnglists.dwo", 8}, {"str.dwo"},
};

struct split_units {
    struct debug_data *skeletons, *package;
    const char *path;
    const struct debug_places *places;
    bool is_prepared;
    Elf_Data *strings; /* of the skeletons, in a copy that may be written to */
    char *missing;
};

struct split_units *split_units_create(struct debug_data *skeletons, const char *path,
                                       const struct debug_places *places)
{
    struct split_units *units = g_new(struct split_units, 1);
    *units = (struct split_units){skeletons, NULL, path, places};
    return units;
}

void split_units_destroy(struct split_units *units)
{
    debug_data_close(units->package);
    g_free(units->missing);
    g_free(units);
}

const char *split_units_missing(const struct split_units *units)
{
    return units->missing;
}

/* Takes over `file`, which may be NULL. */
static struct debug_data *open_sections(struct elf_file *file)
{
    const char *reason;
    struct debug_data *data = file ? debug_data_open(file, DEBUG_FOR_SPLIT_UNITS, &reason) : NULL;
    elf_file_close(file);
    return data;
}

static struct byte_cursor section_at(const struct debug_data *data, const char *name,
                                     uint64_t offset)
{
    Elf_Data *section = elf_getdata(debug_data_next_section(data->file, name, NULL), NULL);
    return section && section->d_buf ? byte_cursor_at(section->d_buf, section->d_size, offset)
                                     : byte_cursor_at("", 0, offset);
}

static void prepare(struct split_units *units)
{
    units->is_prepared = true;
    units->package = open_sections(debug_file_find_package(units->places, units->path));
    Elf_Data *strings =
        elf_getdata(debug_data_next_section(units->skeletons->file, "str", NULL), NULL);
    if (!strings || !strings->d_buf)
        return;
    strings->d_buf =
        memcpy(g_malloc0(strings->d_size + PATH_ROOM), strings->d_buf, strings->d_size);
    strings->d_size += PATH_ROOM;
    g_ptr_array_add(units->skeletons->inflated, g_bytes_new_take(strings->d_buf, strings->d_size));
    units->strings = strings;
}

/* Frees the contents. */
static struct elf_file *make_file(const struct elf_file *model, GString **contents)
{
    Elf64_Shdr sections[PART_COUNT + 2] = {0};
    Elf64_Ehdr header = {.e_type = ET_REL,
                         .e_machine = model->header.e_machine,
                         .e_version = EV_CURRENT,
                         .e_shoff = sizeof header,
                         .e_ehsize = sizeof header,
                         .e_shentsize = sizeof *sections,
                         .e_shnum = G_N_ELEMENTS(sections),
                         .e_shstrndx = PART_COUNT + 1};
    memcpy(header.e_ident, model->header.e_ident, EI_NIDENT);
    header.e_ident[EI_CLASS] = ELFCLASS64;
    g_autoptr(GString) names = g_string_new_len("", 1);
    g_autoptr(GString) image =
        g_string_set_size(g_string_new(NULL), sizeof header + sizeof sections);
    for (int part = 0; part < PART_COUNT; part++) {
        sections[part + 1] = (Elf64_Shdr){names->len, SHT_PROGBITS, .sh_offset = image->len,
                                          .sh_size = contents[part]->len};
        g_string_append_printf(names, ".debug_%s%c", parts[part].name, '\0');
        g_string_append_len(image, contents[part]->str, contents[part]->len);
        g_string_free(contents[part], true);
    }
    sections[PART_COUNT + 1] =
        (Elf64_Shdr){0, SHT_STRTAB, .sh_offset = image->len, .sh_size = names->len};
    g_string_append_len(image, names->str, names->len);
    memcpy(image->str, &header, sizeof header);
    memcpy(image->str + sizeof header, sections, sizeof sections);
    return elf_file_from_bytes(image->str, image->len);
}

/* All of a package's units share its strings, of which one needs few. */
static void take_strings(const struct debug_data *package, GString **contents, size_t header_size)
{
    struct byte_cursor all = section_at(package, parts[PART_STRINGS].name, 0);
    GString *offsets = contents[PART_STRING_OFFSETS];
    for (size_t at = header_size; at + 4 <= offsets->len; at += 4) {
        uint32_t old, new = contents[PART_STRINGS]->len;
        memcpy(&old, offsets->str + at, 4);
        memcpy(offsets->str + at, &new, 4);
        struct byte_cursor cursor = byte_cursor_at(all.at, all.end - all.at, old);
        if (new < all.end - all.at)
            g_string_append(contents[PART_STRINGS], take_string(&cursor) ?: "");
        g_string_append_c(contents[PART_STRINGS], '\0');
    }
}

static uint64_t index_word(struct byte_cursor index, uint64_t offset, size_t size)
{
    index = byte_cursor_at(index.at, index.end - index.at, offset);
    return take_unsigned(&index, size);
}

/* The index is a hash table of ids, their rows, the columns' kinds, and rows of offsets and sizes.
 */
static struct elf_file *extract_from_package(const struct debug_data *package, uint64_t id)
{
    struct byte_cursor index = section_at(package, "cu_index", 0);
    uint64_t version = index_word(index, 0, 2), columns = MIN(index_word(index, 4, 4), 16);
    uint64_t rows = index_word(index, 8, 4), slots = index_word(index, 12, 4), row = 0;
    for (uint64_t slot = 0; slot < MIN(slots, (uint64_t)(index.end - index.at) / 12) && !row;
         slot++) {
        if (index_word(index, 16 + slot * 8, 8) == id)
            row = index_word(index, 16 + slots * 8 + slot * 4, 4);
    }
    if (!row)
        return NULL;
    GString *contents[PART_COUNT];
    for (int part = 0; part < PART_COUNT; part++) {
        contents[part] = g_string_new(NULL);
        for (uint64_t column = 0; column < columns && part != PART_STRINGS; column++) {
            uint64_t kind = 16 + slots * 12 + column * 4, cell = kind + row * columns * 4;
            uint64_t size = index_word(index, cell + rows * columns * 4, 4);
            struct byte_cursor bytes =
                section_at(package, parts[part].name, index_word(index, cell, 4));
            if (index_word(index, kind, 4) == parts[part].column &&
                size <= (size_t)(bytes.end - bytes.at))
                g_string_append_len(contents[part], (const char *)bytes.at, size);
        }
    }
    take_strings(package, contents, version >= 5 ? 8 : 0);
    return make_file(package->file, contents);
}

static bool holds_unit(const struct elf_file *file, uint64_t id)
{
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    uint64_t found = ~id;
    for (Dwarf_CU *unit = NULL;
         found != id && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, NULL, NULL) == 0;)
        dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &found, NULL, NULL);
    dwarf_end(dwarf);
    return found == id;
}

static struct elf_file *extract_from_file(const char *path, uint64_t id)
{
    struct debug_data *data = open_sections(elf_file_open(open_regular_file(path)));
    if (!data)
        return NULL;
    GString *contents[PART_COUNT];
    for (int part = 0; part < PART_COUNT; part++) {
        contents[part] = g_string_new(NULL);
        /* Each unit of a type may have a section of its own. */
        for (Elf_Scn *at = NULL;
             (at = debug_data_next_section(data->file, parts[part].name, at));) {
            Elf_Data *section = elf_getdata(at, NULL);
            if (section && section->d_buf)
                g_string_append_len(contents[part], section->d_buf, section->d_size);
        }
    }
    g_string_append_c(contents[PART_STRINGS], '\0');
    g_autoptr(ElfFile) file = make_file(data->file, contents);
    debug_data_close(data);
    return file && holds_unit(file, id) ? g_steal_pointer(&file) : NULL;
}

static struct elf_file *extract(const struct split_units *units, Dwarf_Die *skeleton,
                                const char *name)
{
    uint64_t id = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    struct elf_file *file = units->package ? extract_from_package(units->package, id) : NULL;

    Dwarf_Attribute attribute;
    const char *built_in = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    g_autofree char *beside = g_path_get_dirname(units->path), *base = g_path_get_basename(name);
    const char *ways[][2] = {
        {*name == '/' || !built_in ? "" : built_in, name}, {beside, name}, {beside, base}};
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        g_autofree char *path = g_build_filename(ways[i][0], ways[i][1], NULL);
        debug_paths_add(paths, units->places, path);
    }
    for (guint i = 0; i < paths->len && !file; i++)
        file = extract_from_file(paths->pdata[i], id);
    return file;
}

bool split_units_find(struct split_units *units, Dwarf_Die *skeleton, Dwarf_Die *contents)
{
    if (!units->is_prepared)
        prepare(units);
    Dwarf_Attribute attribute;
    char *name =
        (char *)dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute)
                                     ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
    bool is_writable =
        name && units->strings &&
        (uintptr_t)name - (uintptr_t)units->strings->d_buf <= units->strings->d_size - PATH_ROOM;
    g_autoptr(ElfFile) file = is_writable ? extract(units, skeleton, name) : NULL;
    contents->addr = NULL;
    if (file) {
        /* libdw has no other way to be told of a file than the name in the skeleton. */
        char saved[PATH_ROOM];
        memcpy(saved, name, sizeof saved);
        snprintf(name, sizeof saved, "/proc/self/fd/%d", file->fd);
        dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, contents, NULL, NULL, NULL);
        memcpy(name, saved, sizeof saved);
    }
    if (!contents->addr && !units->missing)
        units->missing = g_strdup(name ?: "a .dwo file");
    return contents->addr;
}
