/* Other tools' profiles, which Setae does not read. Both return a line on what opens it, or NULL.
 */
#pragma once

#include "read/formats/json_value.h"

/* The start of a file, unpacked, with a NUL after it. */
const char *describe_foreign_bytes(const char *head, size_t size);
const char *describe_foreign_json(struct json root);
