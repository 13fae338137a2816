#include "code/binary/binary.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "code/binary/locate.h"
#include "common/base/loops.h"
#include "common/wire/sections.h"

#define PAGE_BYTES 4096
#define CACHED_PAGE_LIMIT 512

G_LOCK_DEFINE_STATIC(pages);

/* Old linkers give a library an entry address too, which means nothing. */
static bool is_program(const struct elf_file *file, const char *path)
{
    const char *name = strrchr(path, '/');
    bool is_loader = name && g_str_has_prefix(name, "/ld-");
    return file->header.e_type == ET_EXEC || file->has_interpreter || is_loader;
}

static struct address_range section_range(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    if (!elf_file_section(file, name, &header))
        return (struct address_range){0};
    return (struct address_range){header.sh_addr, header.sh_addr + header.sh_size};
}

struct binary *binary_create(uint32_t module, const struct module_identity *identity,
                             const struct elf_file *file)
{
    struct binary *binary = g_new0(struct binary, 1);
    binary->module = module;
    binary->identity = *identity;
    binary->identity.path = g_strdup(identity->path);
    binary->identity.build_id = g_strdup(identity->build_id);
    binary->fd = -1;
    binary->holder_link.data = binary;
    if (file) {
        binary->segments = g_array_ref(file->segments);
        binary->first_address = file->first_address;
        binary->entry = is_program(file, identity->path) ? file->header.e_entry : 0;
        binary->machine = file->header.e_machine;
        binary->hooks = section_range(file, HOOKS_SECTION);
        binary->waiting_hooks = section_range(file, WAITS_SECTION);
    }
    return binary;
}

void binary_destroy(struct binary *binary)
{
    if (binary->fd >= 0)
        close(binary->fd);
    frame_tables_destroy(binary->tables);
    g_clear_pointer(&binary->jit, jit_file_close);
    g_clear_pointer(&binary->pages, g_hash_table_unref);
    g_clear_pointer(&binary->segments, g_array_unref);
    g_free((char *)binary->identity.path);
    g_free((char *)binary->identity.build_id);
    for (int kind = 0; kind < DEBUG_FILE_KINDS; kind++)
        elf_file_close(binary->debug_places.copies[kind]);
    g_free(binary->debug_places.root);
    g_free(binary->way);
    g_free(binary);
}

static struct elf_file *keep_if_identical(struct elf_file *file,
                                          const struct module_identity *identity)
{
    if (file && strcmp(file->build_id, identity->build_id) == 0 &&
        (*identity->build_id || file->version == identity->stamp))
        return file;
    elf_file_close(file);
    return NULL;
}

struct elf_file *module_open(const struct module_identity *identity, const struct binary *held)
{
    if (identity->stamp == STAMP_UNREAD)
        return NULL;
    if (identity->kind == MODULE_VDSO)
        return keep_if_identical(locate_vdso(), identity);
    struct elf_file *own = held ? elf_file_open(fcntl(held->fd, F_DUPFD_CLOEXEC, 0)) : NULL;
    if (!held || !held->copy_size)
        own = keep_if_identical(own, identity);
    if (own && !held->copy_size)
        return own;
    struct elf_file *found =
        keep_if_identical(elf_file_open(open_regular_file(identity->path)), identity);
    if (!found && held && held->way)
        found = keep_if_identical(elf_file_open(open_regular_file(held->way)), identity);
    if (found)
        elf_file_close(own);
    return found ?: own;
}

uint64_t binary_load_address(const struct binary *binary, struct address_range range,
                             uint64_t file_offset)
{
    /* lld and mold start several segments in one page of the file, so the executable one wins. */
    const GElf_Phdr *mapped = NULL;
    FOR_EACH(const GElf_Phdr, segment, binary->segments) {
        bool overlaps = segment->p_offset < file_offset + (range.end - range.start) &&
                        file_offset < segment->p_offset + segment->p_filesz;
        if (overlaps && (!mapped || (segment->p_flags & ~mapped->p_flags & PF_X)))
            mapped = segment;
    }
    uint64_t file_start = range.start - file_offset;
    return mapped ? file_start + mapped->p_offset - mapped->p_vaddr + binary->first_address
                  : file_start;
}

static bool read_unchanged(int fd, uint64_t version, uint64_t number, uint8_t *page)
{
    return pread(fd, page, PAGE_BYTES, (off_t)(number * PAGE_BYTES)) > 0 &&
           file_version(fd) == version;
}

/* NULL if the page cannot be read; that is remembered too. */
static const uint8_t *cached_page(struct binary *binary, uint64_t number)
{
    if (!binary->pages)
        binary->pages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    void *page;
    if (g_hash_table_lookup_extended(binary->pages, GSIZE_TO_POINTER(number), NULL, &page))
        return page;

    page = g_malloc0(PAGE_BYTES);
    if (binary->copy_size || !read_unchanged(binary->fd, binary->version, number, page)) {
        g_autoptr(ElfFile) file = module_open(&binary->identity, binary);
        if (!file || !read_unchanged(file->fd, file->version, number, page))
            g_clear_pointer(&page, g_free);
    }
    if (g_hash_table_size(binary->pages) == CACHED_PAGE_LIMIT)
        g_hash_table_remove_all(binary->pages);
    g_hash_table_insert(binary->pages, GSIZE_TO_POINTER(number), page);
    return page;
}

size_t binary_read(struct binary *binary, uint64_t address, void *buffer, size_t size)
{
    const GElf_Phdr *segment = binary->segments ? segment_holding(binary->segments, address) : NULL;
    if (!segment)
        return 0;
    uint64_t skipped = address - segment->p_vaddr;
    size = MIN(size, segment->p_filesz - skipped);
    size_t done = 0;
    G_LOCK(pages);
    while (done < size) {
        uint64_t offset = segment->p_offset + skipped + done;
        const uint8_t *page = cached_page(binary, offset / PAGE_BYTES);
        if (!page)
            break;
        size_t part = MIN(size - done, PAGE_BYTES - offset % PAGE_BYTES);
        memcpy((uint8_t *)buffer + done, page + offset % PAGE_BYTES, part);
        done += part;
    }
    G_UNLOCK(pages);
    return done;
}

void binary_shed(struct binary *binary)
{
    bool is_intact =
        binary->fd >= 0 && !binary->copy_size && file_version(binary->fd) == binary->version;
    if (is_intact)
        g_clear_pointer(&binary->pages, g_hash_table_unref);
    if (is_intact && !binary->was_read)
        g_clear_pointer(&binary->tables, frame_tables_destroy);
    binary->was_read = false;
}

const struct frame_tables *binary_frame_tables(struct binary *binary)
{
    binary->has_run = binary->was_read = true;
    if (!binary->tables)
        binary->tables = frame_tables_load(module_open(&binary->identity, binary));
    return binary->tables;
}

bool binary_find_frame(struct binary *binary, uint64_t address, struct address_range *function,
                       Dwarf_Frame **rule)
{
    const struct frame_tables *tables = binary_frame_tables(binary);
    struct address_range gap;
    if (frame_table_find(&tables->eh_frame, address, function, rule))
        return true;
    gap = *function;
    if (!tables->debug_frame.functions) {
        g_autoptr(ElfFile) file = module_open(&binary->identity, binary);
        frame_tables_load_debug_frame(binary->tables, file, binary->identity.path,
                                      &binary->debug_places);
    }
    if (frame_table_find(&tables->debug_frame, address, function, rule))
        return true;
    function->start = MAX(function->start, gap.start);
    function->end = MIN(function->end, gap.end);
    return false;
}

const struct code_map *binary_code_map(struct binary *binary, struct address_range gap,
                                       uint64_t address)
{
    for (GSList *each = binary_frame_tables(binary)->code_maps; each; each = each->next) {
        if (code_map_covers(each->data, address))
            return each->data;
    }
    g_autoptr(ElfFile) file = module_open(&binary->identity, binary);
    struct code_map *map = code_map_create(file, gap, binary->entry, address);
    binary->tables->code_maps = g_slist_prepend(binary->tables->code_maps, map);
    return map;
}
