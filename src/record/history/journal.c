#include "record/history/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"

struct journal {
    char *path;
    int descriptor;
    struct journal_header header;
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

struct journal *journal_create(const char *path, const char *description, uint64_t capacity,
                               GError **error)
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
        .header = {JOURNAL_MAGIC, JOURNAL_VERSION, strlen(description), capacity},
    };
    if (write_header(journal, error) &&
        write_at(journal, description, strlen(description), sizeof journal->header, error))
        return journal;
    journal_destroy(journal, true);
    return NULL;
}

static bool write_stream(struct journal *journal, const uint8_t *bytes, size_t size,
                         uint64_t offset, GError **error)
{
    const struct journal_header *header = &journal->header;
    uint64_t ring = sizeof *header + header->description_size, at = offset % header->capacity;
    size_t first = MIN(size, header->capacity - at);
    return write_at(journal, bytes, first, ring + at, error) &&
           write_at(journal, bytes + first, size - first, ring, error);
}

bool journal_update(struct journal *journal, const struct history *history, GError **error)
{
    struct journal_header *header = &journal->header;
    header->whole_from = history->whole_from;
    if (header->start != history_start(history)) {
        header->start = history_start(history);
        header->end = MAX(header->end, header->start);
        if (!write_header(journal, error))
            return false;
    }
    for (const GList *link = history->chunks.head; link; link = link->next) {
        const struct chunk *chunk = link->data;
        uint64_t from = MAX(chunk->offset, header->end), to = chunk->offset + chunk->size;
        if (from < to &&
            !write_stream(journal, chunk->bytes + (from - chunk->offset), to - from, from, error))
            return false;
    }
    header->end = history->end;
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
    g_free(journal->path);
    g_free(journal);
}

bool journal_parse(const void *bytes, size_t size, struct journal_contents *contents,
                   GError **error)
{
    struct journal_header header;
    if (size < sizeof header)
        return fail(error, "the journal is cut off in its header");
    memcpy(&header, bytes, sizeof header);
    if (header.version != JOURNAL_VERSION)
        return fail(error, "the journal has version %u, and this Setae reads version %d",
                    header.version, JOURNAL_VERSION);
    if (header.capacity == 0 || header.end < header.start ||
        header.end - header.start > header.capacity)
        return fail(error, "the journal's header is corrupt");

    uint64_t length = header.end - header.start, at = header.start % header.capacity;
    uint64_t first = MIN(length, header.capacity - at);
    size_t after_header = size - sizeof header;
    if (header.description_size > after_header ||
        (length && at + first > after_header - header.description_size))
        return fail(error, "the journal is cut off");

    const char *description = (const char *)bytes + sizeof header;
    const char *ring = description + header.description_size;
    char *stream = g_malloc(length + 1);
    if (length) {
        memcpy(stream, ring + at, first);
        memcpy(stream + first, ring, length - first);
    }
    *contents = (struct journal_contents){
        .description = g_strndup(description, header.description_size),
        .stream = g_bytes_new_take(stream, length),
        .whole_from = header.whole_from,
    };
    return true;
}
