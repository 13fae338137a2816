#include "code/binary/debug_data.h"

#include <errno.h>
#include <libdeflate.h>
#include <string.h>
#include <zstd.h>

#include "code/binary/cache.h"

#define COMPRESSION_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
#define DEFLATE_BEST_RATIO 1032
#define SMALLEST_CACHED_SECTION (64 << 10)

static const char *const unwinding_sections[] = {"frame", NULL};
static const char *const source_sections[] = {
    "info", "abbrev", "line",     "line_str", "str", "str_offsets",
    "addr", "ranges", "rnglists", "aranges",  NULL,
};

static const char *const split_sections[] = {
    "info.dwo",        "abbrev.dwo",   "line.dwo", "str.dwo",
    "str_offsets.dwo", "rnglists.dwo", "cu_index", NULL,
};

static const char *const *sections_for(enum debug_purpose purpose)
{
    return purpose == DEBUG_FOR_UNWINDING ? unwinding_sections
           : purpose == DEBUG_FOR_SOURCE  ? source_sections
                                          : split_sections;
}

/* "info" for .debug_info and for .zdebug_info; NULL for a section that is not DWARF. */
static const char *dwarf_name(const struct elf_file *file, const GElf_Shdr *header)
{
    const char *name = elf_file_section_name(file, header);
    bool is_dwarf = g_str_has_prefix(name, ".debug_") || g_str_has_prefix(name, ".zdebug_");
    return is_dwarf && header->sh_type != SHT_NOBITS ? strchr(name, '_') + 1 : NULL;
}

Elf_Scn *debug_data_next_section(const struct elf_file *file, const char *name, Elf_Scn *section)
{
    for (GElf_Shdr header; (section = elf_nextscn(file->elf, section));) {
        if (gelf_getshdr(section, &header) && g_strcmp0(dwarf_name(file, &header), name) == 0)
            break;
    }
    return section;
}

Elf_Scn *debug_data_main_section(const struct elf_file *file, enum debug_purpose purpose)
{
    return debug_data_next_section(file, sections_for(purpose)[0], NULL);
}

/* libdw would do this itself with zlib, at well under half the speed. */
static GBytes *inflate_stream(const uint8_t *stream, size_t stream_size, size_t size)
{
    g_autofree void *bytes = size / DEFLATE_BEST_RATIO <= stream_size ? g_try_malloc(size) : NULL;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_whole = bytes && inflater &&
                    libdeflate_zlib_decompress(inflater, stream, stream_size, bytes, size, NULL) ==
                        LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole ? g_bytes_new_take(g_steal_pointer(&bytes), size) : NULL;
}

/*
 * The C library's debug data is needed for nearly every profile, and takes 30 ms to inflate. A zlib
 * stream ends in the checksum of its contents, which vouches for the cached copy.
 */
static GBytes *inflate_or_recall(const char *build_id, const uint8_t *stream, size_t stream_size,
                                 size_t size)
{
    uint32_t checksum;
    if (size < SMALLEST_CACHED_SECTION || !*build_id || stream_size < sizeof checksum)
        return inflate_stream(stream, stream_size, size);
    memcpy(&checksum, stream + stream_size - sizeof checksum, sizeof checksum);
    g_autofree char *name = g_strdup_printf("section-%s-%zu", build_id, size);
    g_autoptr(GBytes) cached = cache_read(name);
    if (cached && g_bytes_get_size(cached) == size &&
        libdeflate_adler32(1, g_bytes_get_data(cached, NULL), size) == GUINT32_FROM_BE(checksum))
        return g_steal_pointer(&cached);
    GBytes *inflated = inflate_stream(stream, stream_size, size);
    if (inflated)
        cache_write(name, inflated);
    return inflated;
}

/* Only recent versions of elfutils would do this themselves. */
static GBytes *unpack_zstd(const uint8_t *stream, size_t stream_size, size_t size)
{
    g_autofree void *bytes = g_try_malloc(size);
    bool is_whole = bytes && ZSTD_decompress(bytes, size, stream, stream_size) == size;
    return is_whole ? g_bytes_new_take(g_steal_pointer(&bytes), size) : NULL;
}

static const char *why_not_inflated(void)
{
    return errno == ENOMEM ? "a compressed section does not fit in memory"
                           : "a compressed section is corrupt";
}

/* Returns NULL or a reason. */
static const char *inflate_section(struct debug_data *data, Elf_Scn *section, GElf_Shdr *header)
{
    GElf_Chdr compression;
    Elf_Data *contents = elf_getdata(section, NULL);
    if (!contents || !gelf_getchdr(section, &compression))
        return why_not_inflated();
    size_t skipped = gelf_fsize(data->file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    const uint8_t *stream = (uint8_t *)contents->d_buf + skipped;
    size_t size = contents->d_size - skipped;
    GBytes *bytes =
        compression.ch_type == COMPRESSION_ZSTD
            ? unpack_zstd(stream, size, compression.ch_size)
            : inflate_or_recall(data->file->build_id, stream, size, compression.ch_size);
    if (!bytes)
        return why_not_inflated();
    g_ptr_array_add(data->inflated, bytes);
    contents->d_buf = (void *)g_bytes_get_data(bytes, NULL);
    contents->d_size = header->sh_size = compression.ch_size;
    contents->d_type = ELF_T_BYTE;
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    return NULL;
}

/* libdw loads every section that it sees. The headers change in memory only. */
static const char *prepare_sections(struct debug_data *data, const char *const *wanted)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(data->file->elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? dwarf_name(data->file, &header) : NULL;
        const char *reason = NULL;
        if (!name)
            continue;
        errno = 0;
        if (!g_strv_contains(wanted, name))
            header.sh_type = SHT_NOBITS;
        else if (header.sh_flags & SHF_COMPRESSED)
            reason = inflate_section(data, section, &header);
        else if (wanted == split_sections && elf_file_section_name(data->file, &header)[1] == 'z' &&
                 (elf_compress_gnu(section, 0, 0) < 0 || !gelf_getshdr(section, &header)))
            reason = why_not_inflated();
        if (reason)
            return reason;
        gelf_update_shdr(section, &header);
    }
    return NULL;
}

/* libdw 0.188 hands out a string without checking that it ends within its section. */
static bool strings_have_ends(const struct elf_file *file)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? dwarf_name(file, &header) : NULL;
        Elf_Data *data = name && g_str_has_suffix(name, "str") ? elf_getdata(section, NULL) : NULL;
        if (data && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

struct debug_data *debug_data_open(const struct elf_file *file, enum debug_purpose purpose,
                                   const char **reason)
{
    struct debug_data *data = g_new0(struct debug_data, 1);
    data->inflated = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    data->file = elf_file_reopen(file);
    *reason = data->file ? prepare_sections(data, sections_for(purpose)) : "it cannot be opened";
    if (!*reason && purpose != DEBUG_FOR_SPLIT_UNITS &&
        !(data->dwarf = dwarf_begin_elf(data->file->elf, DWARF_C_READ, NULL)))
        *reason = dwarf_errmsg(-1);
    if (!*reason && !strings_have_ends(data->file))
        *reason = "a string section is corrupt";
    if (*reason)
        g_clear_pointer(&data, debug_data_close);
    return data;
}

void debug_data_close(struct debug_data *data)
{
    if (!data)
        return;
    dwarf_end(data->dwarf);
    elf_file_close(data->file);
    g_ptr_array_unref(data->inflated);
    g_free(data);
}
