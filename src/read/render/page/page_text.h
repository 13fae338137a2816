/* Text in the page's data, with its control characters spelled out. */
#pragma once

#include "common/base/text.h"
#include "read/formats/json_writer.h"
#include "read/formats/numbering.h"

static inline void put_text(yajl_gen json, const char *key, const char *text)
{
    g_autofree char *visible = text ? text_for_terminal(text) : NULL;
    json_put_string(json, key, visible);
}

/* The table that rows of numbers refer to. */
struct page_strings {
    struct numbering numbers;
    GStringChunk *made;
};

/* `text` must outlive the table. */
static inline uint32_t string_of(struct page_strings *strings, const char *text)
{
    return number_of(&strings->numbers, text ? text : "");
}

/* The same for a text that this frees. */
static inline uint32_t string_from(struct page_strings *strings, char *text)
{
    g_autofree char *owned = text;
    return string_of(strings, g_string_chunk_insert_const(strings->made, owned));
}
