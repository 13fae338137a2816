#include "read/formats/load.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/error.h"
#include "read/formats/firefox/reader.h"

#define CHUNK_SIZE (1 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct input {
    gzFile file; /* passes plain bytes through */
    uint64_t file_size;
    size_t size; /* of the chunk; 0 at the end */
    char chunk[CHUNK_SIZE + 1];
};

static bool read_chunk(struct input *input, GError **error)
{
    int size = gzread(input->file, input->chunk, CHUNK_SIZE), status;
    gzerror(input->file, &status);
    if (status == Z_ERRNO)
        return fail(error, "%s", g_strerror(errno));
    if (status != Z_OK)
        return fail(error, "its gzip data is %s", status == Z_BUF_ERROR ? "cut off" : "corrupt");
    input->size = size;
    input->chunk[size] = '\0';
    return true;
}

struct input *input_open(const char *path, GError **error)
{
    int descriptor = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        fail(error, "%s", g_strerror(errno));
        return NULL;
    }
    g_autoptr(Input) input = g_new(struct input, 1);
    struct stat status;
    input->file_size = fstat(descriptor, &status) == 0 ? status.st_size : 0;
    input->file = gzdopen(descriptor, "rb");
    gzbuffer(input->file, 1 << 17);
    return read_chunk(input, error) ? g_steal_pointer(&input) : NULL;
}

void input_close(struct input *input)
{
    gzclose(input->file);
    g_free(input);
}

const void *input_head(const struct input *input, size_t *size)
{
    *size = input->size;
    return input->chunk;
}

GBytes *input_read_all(struct input *input, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    while (input->size) {
        g_string_append_len(bytes, input->chunk, input->size);
        if (!read_chunk(input, error))
            return NULL;
    }
    return g_string_free_to_bytes(g_steal_pointer(&bytes));
}

static bool parse(struct input *input, struct json_document *document, GError **error)
{
    size_t skipped = g_str_has_prefix(input->chunk, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    size_t first = skipped + strspn(input->chunk + skipped, " \t\r\n");
    if (first == input->size && input->size < CHUNK_SIZE)
        return fail(error, "it is empty");
    if (first < input->size && input->chunk[first] != '{')
        return fail(error, "it is not a profile (neither a JSON object in UTF-8 nor a journal)");
    if (input->file_size > JSON_SIZE_LIMIT)
        return fail(error, "it is larger than the limit of %d GiB", (int)(JSON_SIZE_LIMIT >> 30));

    for (; input->size; skipped = 0) {
        if (!json_document_feed(document, input->chunk + skipped, input->size - skipped, error) ||
            !read_chunk(input, error))
            return false;
    }
    return json_document_finish(document, error);
}

struct profile *profile_load(struct input *input, enum load_detail detail, GError **error)
{
    g_autoptr(JsonDocument) document = json_document_create();
    return parse(input, document, error) ? read_firefox_profile(json_root(document), detail, error)
                                         : NULL;
}
