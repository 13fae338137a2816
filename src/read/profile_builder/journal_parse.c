#include "read/profile_builder/journal_parse.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/loops.h"
#include "common/base/order.h"

/* Puts one stream together. Nothing of a chunk can be read after a hole in it. */
struct assembly {
    struct journal_contents *contents;
    GString *chunk; /* NULL from a hole to the next chunk */
    uint64_t kept;
    uint64_t clock;
    GHashTable *ongoing; /* each thread's last stretch, if that is an ENTRY_ONGOING */
};

static void note_entry(struct assembly *assembly, struct entry_header *entry, size_t size)
{
    const struct entry_stretch *stretch = (const void *)entry;
    if (entry->type == ENTRY_CLOCK && size >= sizeof(struct entry_clock))
        assembly->clock = ((const struct entry_clock *)entry)->time;
    else if (entry->type == ENTRY_ONGOING && size >= sizeof *stretch)
        g_hash_table_insert(assembly->ongoing, GUINT_TO_POINTER(stretch->thread), entry);
    else if (entry->type == ENTRY_STRETCH && size >= sizeof *stretch)
        g_hash_table_remove(assembly->ongoing, GUINT_TO_POINTER(stretch->thread));
}

/* Keeps the chunk as far as its entries are whole. */
static void close_chunk(struct assembly *assembly)
{
    if (!assembly->chunk)
        return;
    size_t size = assembly->chunk->len, whole = 0;
    char *bytes = g_realloc(g_string_free(g_steal_pointer(&assembly->chunk), false), size + 1);
    while (size - whole >= sizeof(struct entry_header)) {
        struct entry_header *entry = (void *)(bytes + whole);
        size_t entry_size = (size_t)entry->words * ENTRY_ALIGNMENT;
        if (entry_size == 0 || entry_size > size - whole)
            break;
        note_entry(assembly, entry, entry_size);
        whole += entry_size;
    }
    g_ptr_array_add(assembly->contents->chunks, g_bytes_new_take(bytes, whole));
    assembly->kept += whole;
}

/* The hole may hide the end of any wait, so none is known to last beyond the clock before it. */
static void note_hole(struct assembly *assembly, unsigned share)
{
    close_chunk(assembly);
    if (share == SHARE_TIME)
        assembly->contents->whole_until = MIN(assembly->contents->whole_until, assembly->clock);
    FOR_EACH_HELD(struct entry_stretch, entry, assembly->ongoing) {
        entry->header.type = ENTRY_STRETCH;
        entry->duration = excess(assembly->clock, entry->start);
    }
    g_hash_table_remove_all(assembly->ongoing);
}

static void close_stream(struct assembly *assembly, unsigned share, struct journal_range range)
{
    close_chunk(assembly);
    assembly->contents->missing[share] = range.end - range.start - assembly->kept;
    if (assembly->contents->missing[share])
        note_hole(assembly, share);
    g_hash_table_unref(assembly->ongoing);
}

struct found_block {
    struct journal_block header;
    const char *bytes;
};

DEFINE_ORDER(compare_offsets, struct found_block, COMPARE(a->header.offset, b->header.offset))

/* The intact ones, by offset. */
static GArray *find_blocks(const char *bytes, size_t size, uint64_t first)
{
    GArray *blocks = g_array_new(false, false, sizeof(struct found_block));
    for (uint64_t at = first; at + sizeof(struct journal_block) <= size; at += JOURNAL_BLOCK_SIZE) {
        struct found_block block = {.bytes = bytes + at + sizeof block.header};
        memcpy(&block.header, bytes + at, sizeof block.header);
        if (block.header.size <= MIN(JOURNAL_BLOCK_ROOM, size - at - sizeof block.header) &&
            block.header.checksum == journal_block_checksum(&block.header, block.bytes))
            g_array_append_val(blocks, block);
    }
    g_array_sort(blocks, compare_offsets);
    return blocks;
}

static void read_stream(const GArray *blocks, unsigned share, struct journal_range range,
                        struct journal_contents *contents)
{
    struct assembly assembly = {contents, .ongoing = g_hash_table_new(NULL, NULL)};
    uint64_t next = range.start;
    FOR_EACH(const struct found_block, block, blocks) {
        uint64_t offset = block->header.offset;
        if (block->header.share != share || offset < next || offset >= range.end)
            continue;
        if (offset > next)
            note_hole(&assembly, share);
        if (block->header.starts_chunk) {
            close_chunk(&assembly);
            assembly.chunk = g_string_new(NULL);
        }
        size_t size = MIN(block->header.size, range.end - offset);
        if (assembly.chunk)
            g_string_append_len(assembly.chunk, block->bytes, size);
        next = offset + size;
    }
    close_stream(&assembly, share, range);
}

static bool parse_blocks(const char *bytes, size_t size, struct journal_contents *contents)
{
    struct journal_header header;
    memcpy(&header, bytes, sizeof header);
    if (header.checksum != journal_header_checksum(&header) ||
        header.description_checksum !=
            journal_checksum(bytes + sizeof header, header.preamble.description_size))
        return false;
    contents->whole_from = header.whole_from;
    g_autoptr(GArray) blocks = find_blocks(bytes, size, journal_block_position(&header, 0));
    for (unsigned share = 0; share < JOURNAL_STREAMS; share++)
        read_stream(blocks, share, header.streams[share], contents);
    return true;
}

static bool parse_ring(const char *bytes, size_t size, struct journal_contents *contents)
{
    struct journal_header_1 header;
    memcpy(&header, bytes, sizeof header);
    uint64_t length = header.stream.end - header.stream.start;
    if (header.capacity == 0 || header.stream.end < header.stream.start || length > header.capacity)
        return false;
    contents->whole_from = header.whole_from;
    const char *ring = bytes + sizeof header + header.preamble.description_size;
    size_t ring_size = MIN(header.capacity, (size_t)(bytes + size - ring));
    size_t at = MIN(header.stream.start % header.capacity, ring_size);
    size_t first = MIN(length, ring_size - at);

    struct assembly assembly = {contents, g_string_new(NULL),
                                .ongoing = g_hash_table_new(NULL, NULL)};
    g_string_append_len(assembly.chunk, ring + at, first);
    if (ring_size == header.capacity)
        g_string_append_len(assembly.chunk, ring, length - first);
    close_stream(&assembly, SHARE_TIME, header.stream);
    return true;
}

bool journal_parse(const void *bytes, size_t size, struct journal_contents *contents,
                   GError **error)
{
    struct journal_preamble preamble;
    if (size < sizeof preamble)
        return fail(error, "the journal is cut off in its header");
    memcpy(&preamble, bytes, sizeof preamble);
    if (preamble.version == 0 || preamble.version > JOURNAL_VERSION)
        return fail(error, "the journal has version %u, and this Setae reads versions 1 to %d",
                    preamble.version, JOURNAL_VERSION);
    bool is_ring = preamble.version == 1;
    size_t header_size = is_ring ? sizeof(struct journal_header_1) : sizeof(struct journal_header);
    if (size < header_size + preamble.description_size)
        return fail(error, "the journal is cut off in its header");

    g_autoptr(GPtrArray) chunks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    *contents = (struct journal_contents){.chunks = chunks, .whole_until = TIME_NEVER};
    if (!(is_ring ? parse_ring : parse_blocks)(bytes, size, contents))
        return fail(error, "the journal's header is corrupt");
    g_ptr_array_ref(chunks);
    contents->description = g_strndup((const char *)bytes + header_size, preamble.description_size);
    return true;
}
