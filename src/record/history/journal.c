#include "record/history/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/stored/journal_layout.h"
#include "record/history/write_queue.h"

/* What is handed to the writer is a copy, and a slow disk can be a whole history behind. */
#define BATCH_OF_A_SHARE (UINT64_C(1) << 20)

struct used_block {
    uint64_t index, offset;
};

struct journal {
    char *path;
    int descriptor;
    struct write_queue *writes;
    struct journal_header header;
    GArray *used[SHARE_COUNT];     /* struct used_block, by offset */
    GByteArray *is_taken;          /* for each block of the file */
    uint64_t written[SHARE_COUNT]; /* offsets in the streams */
    bool is_behind;                /* the last batch left some news out */
};

static bool check(const struct journal *journal, int failure, GError **error)
{
    return !failure || fail_errno(error, failure, "cannot write %s", journal->path);
}

static void write_header(struct journal *journal)
{
    journal->header.checksum = journal_header_checksum(&journal->header);
    write_queue_add(journal->writes, &journal->header, sizeof journal->header, 0);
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
        .writes = write_queue_create(descriptor),
        .header = {{JOURNAL_MAGIC, JOURNAL_VERSION, strlen(description)},
                   .description_checksum = journal_checksum(description, strlen(description))},
        .is_taken = g_byte_array_new(),
    };
    for (enum history_share share = 0; share < SHARE_COUNT; share++)
        journal->used[share] = g_array_new(false, false, sizeof(struct used_block));
    write_header(journal);
    write_queue_add(journal->writes, description, strlen(description), sizeof journal->header);
    if (check(journal, write_queue_wait(journal->writes), error))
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
    GArray *used = journal->used[share];
    if (used->len && block_at(used, used->len - 1)->offset == offset)
        return block_at(used, used->len - 1)->index;
    /* The first that is free, so that the file can shrink after a large segment. */
    GByteArray *is_taken = journal->is_taken;
    const uint8_t *free = is_taken->len ? memchr(is_taken->data, false, is_taken->len) : NULL;
    struct used_block block = {free ? free - is_taken->data : is_taken->len, offset};
    g_byte_array_set_size(is_taken, is_taken->len + !free);
    is_taken->data[block.index] = true;
    g_array_append_val(used, block);
    return block.index;
}

/* Writes the chunk's bytes from `done` to `end`. A block that grows is valid at every moment. */
static void write_chunk(struct journal *journal, enum history_share share,
                        const struct chunk *chunk, size_t done, size_t end)
{
    while (done < end) {
        size_t known = done % JOURNAL_BLOCK_ROOM, start = done - known;
        struct journal_block block = {chunk->offset + start, MIN(JOURNAL_BLOCK_ROOM, end - start),
                                      share, start == 0};
        block.checksum = journal_block_checksum(&block, chunk->bytes + start);
        uint64_t position =
            journal_block_position(&journal->header, take_block(journal, share, block.offset));
        write_queue_add(journal->writes, chunk->bytes + done, block.size - known,
                        position + sizeof block + known);
        write_queue_add(journal->writes, &block, sizeof block, position);
        done = start + block.size;
    }
}

static void write_batch(struct journal *journal, enum history_share share,
                        const struct history_stream *stream)
{
    uint64_t from = MAX(journal->written[share], stream->end - stream->size);
    uint64_t to = journal->written[share] = MIN(from + BATCH_OF_A_SHARE, stream->end);
    for (const GList *link = stream->chunks.head; link; link = link->next) {
        const struct chunk *chunk = link->data;
        write_chunk(journal, share, chunk, excess(from, chunk->offset),
                    MIN(excess(to, chunk->offset), chunk->size));
    }
    /* So a reader sees what is lacking, if there is no further batch. */
    journal->header.streams[share].end = stream->end;
    journal->is_behind |= to < stream->end;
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
        journal->is_taken->data[block_at(used, count++)->index] = false;
    g_array_remove_range(used, 0, count);
    return count;
}

static void add_news(struct journal *journal, const struct history *history)
{
    struct journal_header *header = &journal->header;
    header->whole_from = history->whole_from;
    bool has_dropped = false;
    for (enum history_share share = 0; share < SHARE_COUNT; share++)
        has_dropped |= release_dropped_blocks(journal, share, &history->streams[share]);
    if (has_dropped) {
        write_header(journal);
        GByteArray *is_taken = journal->is_taken;
        while (is_taken->len && !is_taken->data[is_taken->len - 1])
            g_byte_array_set_size(is_taken, is_taken->len - 1);
        write_queue_truncate(journal->writes, journal_block_position(header, is_taken->len));
    }
    journal->is_behind = false;
    for (enum history_share share = 0; share < SHARE_COUNT; share++)
        write_batch(journal, share, &history->streams[share]);
    write_header(journal);
}

bool journal_update(struct journal *journal, const struct history *history, GError **error)
{
    do {
        add_news(journal, history);
        if (!check(journal, write_queue_wait(journal->writes), error))
            return false;
    } while (journal->is_behind);
    return true;
}

bool journal_update_soon(struct journal *journal, const struct history *history, GError **error)
{
    journal->is_behind = true;
    if (!write_queue_is_busy(journal->writes)) {
        add_news(journal, history);
        write_queue_hand_over(journal->writes);
    }
    return check(journal, write_queue_failure(journal->writes), error);
}

bool journal_is_behind(const struct journal *journal)
{
    return journal->is_behind;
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

bool journal_give_up_room(const struct journal *journal)
{
    return lseek(journal->descriptor, 0, SEEK_END) > 0 && ftruncate(journal->descriptor, 0) == 0;
}

void journal_destroy(struct journal *journal, bool removes_file)
{
    if (!journal)
        return;
    if ((removes_file || lseek(journal->descriptor, 0, SEEK_END) == 0) &&
        journal_is_in_place(journal))
        unlink(journal->path);
    write_queue_destroy(journal->writes);
    close(journal->descriptor);
    for (enum history_share share = 0; share < SHARE_COUNT; share++)
        g_array_unref(journal->used[share]);
    g_byte_array_unref(journal->is_taken);
    g_free(journal->path);
    g_free(journal);
}
