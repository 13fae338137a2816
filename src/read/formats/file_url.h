/* Paths as file: URLs, which the viewer's upload removes from a profile's strings. */
#pragma once

/* Newly allocated. What is not an absolute path stays as it is. */
char *file_url_from_path(const char *path);

/* Newly allocated. NULL for any other text, such as what the viewer leaves of a URL. */
char *file_url_to_path(const char *url);
