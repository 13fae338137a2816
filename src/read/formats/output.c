#include "read/formats/output.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "common/base/text.h"

#define BUFFER_SIZE (1 << 19)

/*
 * gzwrite() has a buffer too, but costs too much to call for each number of a profile. While one of
 * ours fills, a thread compresses the other: `file`, `error` and `full` are that thread's
 * meanwhile.
 */
struct output {
    gzFile file;
    int error;
    GThread *thread;
    char *buffer, *full;
    size_t used, full_size;
    uint64_t flushed;
    char room[2][BUFFER_SIZE];
};

struct output *output_open(int descriptor, bool is_compressed)
{
    struct output *output = g_new0(struct output, 1);
    /* The fastest level: the user is waiting. "T" writes the bytes as they are. */
    output->file = gzdopen(descriptor, is_compressed ? "wb1" : "wbT");
    output->error = output->file ? 0 : ENOMEM;
    output->buffer = output->room[0];
    output->full = output->room[1];
    return output;
}

static void *pass_on(void *self)
{
    struct output *output = self;
    if (!output->error &&
        gzfwrite(output->full, 1, output->full_size, output->file) != output->full_size)
        output->error = errno ? errno : EIO;
    return NULL;
}

static void flush(struct output *output, bool is_last)
{
    if (output->thread)
        g_thread_join(output->thread);
    char *empty = output->full;
    output->full = output->buffer;
    output->flushed += output->full_size = output->used;
    output->buffer = empty;
    output->used = 0;
    output->thread = is_last ? NULL : g_thread_try_new("compress", pass_on, output, NULL);
    if (!output->thread)
        pass_on(output);
}

int output_close(struct output *output)
{
    flush(output, true);
    int error = output->error;
    if (gzclose(output->file) != Z_OK && !error)
        error = errno ? errno : EIO;
    g_free(output);
    return error;
}

void output_write(struct output *output, const void *bytes, size_t size)
{
    /* Most of JSON's pieces are a comma, a quote or a bracket. */
    if (size == 1 && output->used < BUFFER_SIZE) {
        output->buffer[output->used++] = *(const char *)bytes;
        return;
    }
    for (size_t room; size > (room = BUFFER_SIZE - output->used); size -= room) {
        memcpy(output->buffer + output->used, bytes, room);
        output->used += room;
        bytes = (const char *)bytes + room;
        flush(output, false);
    }
    memcpy(output->buffer + output->used, bytes, size);
    output->used += size;
}

void output_text(struct output *output, const char *text)
{
    output_write(output, text, strlen(text));
}

void output_printf(struct output *output, const char *format, ...)
{
    g_autofree char *text = FORMATTED(format);
    output_text(output, text);
}

uint64_t output_size(const struct output *output)
{
    return output->flushed + output->used;
}
