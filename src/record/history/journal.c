#include "record/history/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"
#include "record/history/journal_layout.h"

struct used_block {
    uint64_t index, offset;
};

struct journal {
    char *path;
    int descriptor;
    struct journal_header header;
    GArray *used[SHARE_COUNT]; /* struct used_block, by offset */
    GArray *free;              /* the same, in any order */
    uint64_t block_count;
};

static bool write_at(struct journal *journal, const void *bytes, size_t size, uint64_t position,
                     GError **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(journal->descriptor, (const char *)bytes + done, size - done, position + done);
        if (written < 0)
            return fail_errno(error, errno, "cannot write %s", journal->path);
        done += written;
    }
    return true;
}

static bool write_header(struct journal *journal, GError **error)
{
    journal->header.checksum = journal_header_checksum(&journal->header);
    return write_at(journal, &journal->header, sizeof journal->header, 0, error);
}

bool journal_is_being_written(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool is_locked = flock(descriptor, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return is_locked;
}

struct journal *journal_create(const char *path, const char *description, GError **error)
{
    g_autofree char *earlier = g_strconcat(path, ".old", NULL);
    if (rename(path, earlier) == 0)
        say("kept an earlier recording's journal as %s", earlier);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0) {
        fail_errno(error, errno, "cannot create %s", path);
        return NULL;
    }
    flock(descriptor, LOCK_EX | LOCK_NB);

    struct journal *journal = g_new(struct journal, 1);
    *journal = (struct journal){
        .path = g_strdup(path),
        .descriptor = descriptor,
        .header = {{JOURNAL_MAGIC, JOURNAL_VERSION, strlen(description)},
                   .description_checksum = journal_checksum(description, strlen(description))},
        .free = g_array_new(false, false, sizeof(struct used_block)),
    };
    for (enum history_share share = 0; share < SHARE_COUNT; share++)
        journal->used[share] = g_array_new(false, false, sizeof(struct used_block));
    if (write_header(journal, error) &&
        write_at(journal, description, strlen(description), sizeof journal->header, error))
        return journal;
    journal_destroy(journal, true);
    return NULL;
}

static struct used_block *block_at(const GArray *blocks, unsigned index)
{
    return &g_array_index(blocks, struct used_block, index);
}

/* Returns the index of the block that begins at this offset, which is the last or a new one. */
static uint64_t take_block(struct journal *journal, enum history_share share, uint64_t offset)
{
    GArray *used = journal->used[share], *free = journal->free;
    if (used->len && block_at(used, used->len - 1)->offset == offset)
        return block_at(used, used->len - 1)->index;
    struct used_block block = {
        free->len ? block_at(free, free->len - 1)->index : journal->block_count++, offset};
    g_array_set_size(free, MAX(free->len, 1) - 1);
    g_array_append_val(used, block);
    return block.index;
}

/* Writes the chunk from the offset `from` on. A block that grows is valid at every moment. */
static bool write_chunk(struct journal *journal, enum history_share share,
                        const struct chunk *chunk, uint64_t from, GError **error)
{
    for (uint64_t done = MAX(from, chunk->offset) - chunk->offset; done < chunk->size;) {
        size_t known = done % JOURNAL_BLOCK_ROOM, start = done - known;
        struct journal_block block = {
            chunk->offset + start, MIN(JOURNAL_BLOCK_ROOM, chunk->size - start), share, start == 0};
        block.checksum = journal_block_checksum(&block, chunk->bytes + start);
        uint64_t position =
            journal_block_position(&journal->header, take_block(journal, share, block.offset));
        if (!write_at(journal, chunk->bytes + done, block.size - known,
                      position + sizeof block + known, error) ||
            !write_at(journal, &block, sizeof block, position, error))
            return false;
        done = start + block.size;
    }
    return true;
}

/* Returns whether there were any. */
static bool release_dropped_blocks(struct journal *journal, enum history_share share,
                                   const struct history_stream *stream)
{
    struct journal_range *range = &journal->header.streams[share];
    range->start = stream->end - stream->size;
    range->end = MAX(range->end, range->start);
    GArray *used = journal->used[share];
    unsigned count = 0;
    while (count < used->len && block_at(used, count)->offset < range->start)
        count++;
    g_array_append_vals(journal->free, used->data, count);
    g_array_remove_range(used, 0, count);
    return count;
}

bool journal_update(struct journal *journal, const struct history *history, GError **error)
{
    struct journal_header *header = &journal->header;
    header->whole_from = history->whole_from;
    bool has_dropped = false;
    for (enum history_share share = 0; share < SHARE_COUNT; share++)
        has_dropped |= release_dropped_blocks(journal, share, &history->streams[share]);
    if (has_dropped && !write_header(journal, error))
        return false;
    for (enum history_share share = 0; share < SHARE_COUNT; share++) {
        for (const GList *link = history->streams[share].chunks.head; link; link = link->next) {
            if (!write_chunk(journal, share, link->data, header->streams[share].end, error))
                return false;
        }
        header->streams[share].end = history->streams[share].end;
    }
    return write_header(journal, error);
}

const char *journal_path(const struct journal *journal)
{
    return journal->path;
}

bool journal_is_in_place(const struct journal *journal)
{
    struct stat ours, named;
    return fstat(journal->descriptor, &ours) == 0 && lstat(journal->path, &named) == 0 &&
           ours.st_dev == named.st_dev && ours.st_ino == named.st_ino;
}

void journal_destroy(struct journal *journal, bool removes_file)
{
    if (!journal)
        return;
    if (removes_file && journal_is_in_place(journal))
        unlink(journal->path);
    close(journal->descriptor);
    for (enum history_share share = 0; share < SHARE_COUNT; share++)
        g_array_unref(journal->used[share]);
    g_array_unref(journal->free);
    g_free(journal->path);
    g_free(journal);
}
