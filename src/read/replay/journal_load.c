#include "read/replay/journal_load.h"

#include <string.h>

#include "common/base/error.h"
#include "read/replay/replay.h"
#include "record/history/journal.h"

bool journal_has_magic(const void *bytes, size_t size)
{
    return size >= strlen(JOURNAL_MAGIC) &&
           memcmp(bytes, JOURNAL_MAGIC, strlen(JOURNAL_MAGIC)) == 0;
}

struct profile *journal_load(const void *bytes, size_t size, GError **error)
{
    struct journal_contents contents;
    if (!journal_parse(bytes, size, &contents, error))
        return NULL;
    g_autofree char *text = contents.description;
    g_autoptr(GPtrArray) stream = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_ptr_array_add(stream, contents.stream);

    g_autoptr(GKeyFile) description = g_key_file_new();
    if (!g_key_file_load_from_data(description, text, strlen(text), G_KEY_FILE_NONE, NULL)) {
        fail(error, "the journal's description is corrupt");
        return NULL;
    }
    return replay_history(&(struct replay_input){stream, contents.whole_from, description}, error);
}
