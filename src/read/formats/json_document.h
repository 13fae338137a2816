/*
 * A parsed JSON text, in less memory than the text. Members may come in any order, so a reader
 * needs the whole document; the trees of JSON libraries take five times the text and more.
 */
#pragma once

#include "read/formats/json_value.h"

#define JSON_SIZE_LIMIT (UINT64_C(2) << 30)
#define JSON_STRING_LIMIT (32 << 20)
#define JSON_DEPTH_LIMIT 64

typedef struct json_document JsonDocument;

struct json_document *json_document_create(void);
void json_document_destroy(struct json_document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonDocument, json_document_destroy)

/* Takes the text in pieces. After a failure the document can only be destroyed. */
bool json_document_feed(struct json_document *document, const void *text, size_t size,
                        GError **error);
bool json_document_finish(struct json_document *document, GError **error);

struct json json_root(const struct json_document *document);
