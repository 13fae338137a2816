#include "read/formats/file_url.h"

#include <glib.h>

#define ROOT_URL "file:///"

char *file_url_from_path(const char *path)
{
    if (*path != '/')
        return g_strdup(path);
    /* To the viewer, a URL ends at a space or a parenthesis, and cannot start with "." or "/". */
    const char *first = path[1] == '.' ? "%2E" : path[1] == '/' ? "%2F" : "";
    g_autofree char *rest = g_uri_escape_string(path + (*first ? 2 : 1), "/+,=@", FALSE);
    return g_strconcat(ROOT_URL, first, rest, NULL);
}

char *file_url_to_path(const char *url)
{
    return g_str_has_prefix(url, ROOT_URL) ? g_uri_unescape_string(url + sizeof ROOT_URL - 2, NULL)
                                           : NULL;
}
