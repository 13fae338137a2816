/*
 * yajl parses, and the values go onto a tape. Nearly all of a large profile is runs of plain
 * numbers, which take a short cut around yajl at over twice its speed.
 */
#include "read/formats/json_document.h"

#include <yajl/yajl_parse.h>

#include "common/base/error.h"
#include "read/formats/json_tape.h"

/* Keys and other short strings repeat, and are stored once. */
#define LONGEST_WORD 32
#define MOST_WORDS 16384
/* After this much text has gone through yajl, the short cut is tried again. */
#define PIECE_SIZE 256

struct json_document {
    struct json_tape tape;
    yajl_handle parser;
    GHashTable *word_indexes;
    size_t open[JSON_DEPTH_LIMIT], depth; /* where the size of each open container goes */
    uint64_t fed, fed_since_value;
    const char *number_end; /* in the text being fed, of the last number that yajl reported */
};

struct decimal {
    uint64_t digits;
    size_t decimals;
};

/* These return the end of what they wrote. No branch depends on a number's size: none predicts it.
 */
static inline char *encode(char *to, uint8_t tag, uint64_t number)
{
    size_t size = (g_bit_storage(number) + 7) / 8;
    number = GUINT64_TO_LE(number);
    *to = tag + size;
    memcpy(to + 1, &number, sizeof number);
    return to + 1 + size;
}

static inline char *encode_decimal(char *to, struct decimal number)
{
    return encode(to, TAG_DECIMAL + 8 * number.decimals, number.digits);
}

#define EACH_BYTE UINT64_C(0x0101010101010101)

/* Joins eight digits, one in each byte and the first in the lowest, into pairs, fours and one. */
static inline uint64_t join_digits(uint64_t word)
{
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (uint32_t)(word * 10000 + (word >> 32));
}

/* Takes up to seven digits without a branch, since their number cannot be predicted. */
static inline const char *scan_digits(const char *at, const char *end, uint64_t *digits)
{
    static const uint32_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    uint64_t word = end - at >= 8 ? load_eight(at) ^ '0' * EACH_BYTE : 0;
    uint64_t above_nine = ((word + (0x80 - 10) * EACH_BYTE) | word) & 0x80 * EACH_BYTE;
    if (above_nine) {
        size_t count = __builtin_ctzll(above_nine) / 8;
        *digits = *digits * scales[count] + join_digits(word << 8 * (7 - count) << 8);
        return at + count;
    }
    for (; at < end && (unsigned char)(*at - '0') < 10; at++)
        *digits = *digits * 10 + (*at - '0');
    return at;
}

/* The end of a short number without a sign or an exponent, or NULL if `text` starts with none. */
static inline const char *scan_decimal(const char *text, const char *end, struct decimal *number)
{
    *number = (struct decimal){0};
    const char *at = scan_digits(text, end, &number->digits);
    if (at == text || (*text == '0' && at > text + 1))
        return NULL;
    if (at < end && *at == '.') {
        const char *fraction = at + 1;
        at = scan_digits(fraction, end, &number->digits);
        number->decimals = at - fraction;
        if (!number->decimals)
            return NULL;
    }
    return at - text <= MOST_DIGITS ? at : NULL;
}

static void put_tag_and_bytes(GString *tape, uint8_t tag, const void *bytes, size_t size)
{
    g_string_append_c(tape, tag);
    g_string_append_len(tape, bytes, size);
}

static int on_null(void *context)
{
    struct json_document *document = context;
    g_string_append_c(document->tape.bytes, TAG_NULL);
    return true;
}

static int on_boolean(void *context, int value)
{
    struct json_document *document = context;
    g_string_append_c(document->tape.bytes, value ? TAG_TRUE : TAG_FALSE);
    return true;
}

static int on_number(void *context, const char *text, size_t size)
{
    struct json_document *document = context;
    struct decimal number;
    document->number_end = text + size;
    if (scan_decimal(text, text + size, &number) == text + size) {
        char bytes[LONGEST_ENCODING];
        g_string_append_len(document->tape.bytes, bytes, encode_decimal(bytes, number) - bytes);
    } else {
        g_autofree char *terminated = g_strndup(text, size);
        double value = g_ascii_strtod(terminated, NULL);
        put_tag_and_bytes(document->tape.bytes, TAG_DOUBLE, &value, sizeof value);
    }
    return true;
}

static bool put_word(struct json_document *document, const unsigned char *text, size_t size)
{
    char word[LONGEST_WORD + 1];
    memcpy(word, text, size);
    word[size] = '\0';
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(document->word_indexes, word));
    if (!number) {
        if (document->tape.words->len == MOST_WORDS)
            return false;
        char *kept = g_strdup(word);
        g_ptr_array_add(document->tape.words, kept);
        number = document->tape.words->len;
        g_hash_table_insert(document->word_indexes, kept, GSIZE_TO_POINTER(number));
    }
    char bytes[LONGEST_ENCODING];
    g_string_append_len(document->tape.bytes, bytes, encode(bytes, TAG_WORD, number - 1) - bytes);
    return true;
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    struct json_document *document = context;
    if (size > LONGEST_WORD || !put_word(document, text, size)) {
        uint32_t stored = size + 1;
        put_tag_and_bytes(document->tape.bytes, TAG_STRING, &stored, sizeof stored);
        g_string_append_len(document->tape.bytes, (const char *)text, size);
        g_string_append_c(document->tape.bytes, '\0');
    }
    return true;
}

static bool open_container(struct json_document *document, enum tag tag)
{
    if (document->depth == JSON_DEPTH_LIMIT)
        return false;
    put_tag_and_bytes(document->tape.bytes, tag, &(uint32_t){0}, sizeof(uint32_t));
    document->open[document->depth++] = document->tape.bytes->len;
    return true;
}

static int on_array(void *document)
{
    return open_container(document, TAG_ARRAY);
}

static int on_object(void *document)
{
    return open_container(document, TAG_OBJECT);
}

static int on_close(void *context)
{
    struct json_document *document = context;
    size_t content = document->open[--document->depth];
    uint32_t size = document->tape.bytes->len - content;
    memcpy(document->tape.bytes->str + content - sizeof size, &size, sizeof size);
    return true;
}

struct json_document *json_document_create(void)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_map_key = on_string,
        .yajl_start_map = on_object,
        .yajl_end_map = on_close,
        .yajl_start_array = on_array,
        .yajl_end_array = on_close,
    };
    struct json_document *document = g_new0(struct json_document, 1);
    document->tape.bytes = g_string_new(NULL);
    document->tape.words = g_ptr_array_new_with_free_func(g_free);
    document->word_indexes = g_hash_table_new(g_str_hash, g_str_equal);
    document->parser = yajl_alloc(&callbacks, NULL, document);
    /* A name cut in mid-character is repaired later, and is no reason to refuse a profile. */
    yajl_config(document->parser, yajl_dont_validate_strings, 1);
    return document;
}

void json_document_destroy(struct json_document *document)
{
    yajl_free(document->parser);
    g_hash_table_unref(document->word_indexes);
    g_ptr_array_unref(document->tape.words);
    g_string_free(document->tape.bytes, true);
    g_free(document);
}

static bool fail_to_parse(struct json_document *document, yajl_status status, GError **error)
{
    if (status == yajl_status_client_canceled)
        return fail(error, "its JSON is nested deeper than the limit of %d levels",
                    JSON_DEPTH_LIMIT);
    unsigned char *message = yajl_get_error(document->parser, false, NULL, 0);
    fail(error, "invalid JSON near byte %" G_GUINT64_FORMAT ": %s",
         document->fed + yajl_get_bytes_consumed(document->parser), g_strchomp((char *)message));
    yajl_free_error(document->parser, message);
    return false;
}

static bool is_in_array(const struct json_document *document)
{
    return document->depth &&
           document->tape.bytes->str[document->open[document->depth - 1] - sizeof(uint32_t) - 1] ==
               TAG_ARRAY;
}

/*
 * Takes every "NUMBER," that `text` starts with, and returns their end. yajl has just seen one in
 * an array, so it expects a value both before and after them, and does not miss them.
 */
static const char *take_numbers(struct json_document *document, const char *text, const char *end)
{
    char bytes[4096], *to = bytes;
    for (;;) {
        struct decimal number;
        const char *comma = scan_decimal(text + (text < end && *text == ' '), end, &number);
        bool is_taken = comma && comma < end && *comma == ',';
        if (!is_taken || to > bytes + sizeof bytes - LONGEST_ENCODING) {
            g_string_append_len(document->tape.bytes, bytes, to - bytes);
            to = bytes;
        }
        if (!is_taken)
            return text;
        to = encode_decimal(to, number);
        text = comma + 1;
    }
}

static bool parse_pieces(struct json_document *document, const char *text, const char *end,
                         GError **error)
{
    for (bool is_in_long_token = false; text < end;) {
        const char *comma = end - text > PIECE_SIZE && !is_in_long_token
                                ? memchr(text + PIECE_SIZE, ',', end - text - PIECE_SIZE)
                                : NULL;
        size_t taped = document->tape.bytes->len;
        const char *next = comma ? comma + 1 : end;
        document->number_end = NULL;
        yajl_status status = yajl_parse(document->parser, (const unsigned char *)text, next - text);
        if (status != yajl_status_ok)
            return fail_to_parse(document, status, error);
        if (comma && document->number_end == comma && is_in_array(document))
            next = take_numbers(document, next, end);
        /* yajl scans an unfinished string from its start each time that it gets more. */
        is_in_long_token = document->tape.bytes->len == taped;
        document->fed += next - text;
        text = next;
    }
    return true;
}

bool json_document_feed(struct json_document *document, const void *text, size_t size,
                        GError **error)
{
    size_t before = document->tape.bytes->len;
    if (!parse_pieces(document, text, (const char *)text + size, error))
        return false;
    document->fed_since_value =
        document->tape.bytes->len == before ? document->fed_since_value + size : 0;
    if (document->fed > JSON_SIZE_LIMIT || document->tape.bytes->len > JSON_SIZE_LIMIT)
        return fail(error, "it is larger than the limit of %d GiB of JSON",
                    (int)(JSON_SIZE_LIMIT >> 30));
    if (document->fed_since_value > JSON_STRING_LIMIT)
        return fail(error, "it has a value longer than the limit of %d MiB",
                    JSON_STRING_LIMIT >> 20);
    return true;
}

bool json_document_finish(struct json_document *document, GError **error)
{
    if (yajl_complete_parse(document->parser) != yajl_status_ok)
        return fail(error, "it is cut off after %" G_GUINT64_FORMAT " bytes of JSON",
                    document->fed);
    g_string_append_len(document->tape.bytes, (char[LONGEST_ENCODING]){0}, LONGEST_ENCODING);
    return true;
}

struct json json_root(const struct json_document *document)
{
    return (struct json){&document->tape, (const uint8_t *)document->tape.bytes->str};
}
