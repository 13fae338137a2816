#include "read/formats/output.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

/* gzwrite() has a buffer too, but costs too much to call for each number of a profile. */
struct output {
    gzFile file;
    int error;
    uint64_t flushed;
    size_t used;
    char buffer[1 << 16];
};

struct output *output_open(int descriptor, bool is_compressed)
{
    struct output *output = g_new0(struct output, 1);
    /* The fastest level: the user is waiting. "T" writes the bytes as they are. */
    output->file = gzdopen(descriptor, is_compressed ? "wb1" : "wbT");
    output->error = output->file ? 0 : ENOMEM;
    return output;
}

static void pass_on(struct output *output, const void *bytes, size_t size)
{
    if (!output->error && gzfwrite(bytes, 1, size, output->file) != size)
        output->error = errno ? errno : EIO;
    output->flushed += size;
}

static void flush(struct output *output)
{
    pass_on(output, output->buffer, output->used);
    output->used = 0;
}

int output_close(struct output *output)
{
    flush(output);
    int error = output->error;
    if (gzclose(output->file) != Z_OK && !error)
        error = errno ? errno : EIO;
    g_free(output);
    return error;
}

void output_write(struct output *output, const void *bytes, size_t size)
{
    /* Most of JSON's pieces are a comma, a quote or a bracket. */
    if (size == 1 && output->used < sizeof output->buffer) {
        output->buffer[output->used++] = *(const char *)bytes;
        return;
    }
    if (size > sizeof output->buffer - output->used)
        flush(output);
    if (size > sizeof output->buffer) {
        pass_on(output, bytes, size);
        return;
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
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    output_text(output, text);
}

uint64_t output_size(const struct output *output)
{
    return output->flushed + output->used;
}
