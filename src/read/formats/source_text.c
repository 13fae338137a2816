#include "read/formats/source_text.h"

#include <sys/stat.h>

char *source_text_read(const char *path)
{
    struct stat status;
    /* Files under /proc have no size, and some of them never end. */
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        status.st_size > SOURCE_SIZE_LIMIT)
        return NULL;
    g_autofree char *bytes = NULL;
    gsize size;
    return g_file_get_contents(path, &bytes, &size, NULL) ? g_utf8_make_valid(bytes, size) : NULL;
}
