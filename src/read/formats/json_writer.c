#include "read/formats/json_writer.h"

#include <string.h>

static void print(void *output, const char *text, size_t size)
{
    output_write(output, text, size);
}

yajl_gen json_writer_create(struct output *output)
{
    yajl_gen json = yajl_gen_alloc(NULL);
    yajl_gen_config(json, yajl_gen_print_callback, print, output);
    return json;
}

yajl_gen json_writer_create_indented(struct output *output)
{
    yajl_gen json = json_writer_create(output);
    yajl_gen_config(json, yajl_gen_beautify, 1);
    yajl_gen_config(json, yajl_gen_indent_string, " ");
    return json;
}

static void put_key(yajl_gen json, const char *key)
{
    if (key)
        yajl_gen_string(json, (const unsigned char *)key, strlen(key));
}

void json_begin_object(yajl_gen json, const char *key)
{
    put_key(json, key);
    yajl_gen_map_open(json);
}

void json_end_object(yajl_gen json)
{
    yajl_gen_map_close(json);
}

void json_begin_array(yajl_gen json, const char *key)
{
    put_key(json, key);
    yajl_gen_array_open(json);
}

void json_end_array(yajl_gen json)
{
    yajl_gen_array_close(json);
}

void json_put_literal(yajl_gen json, const char *key, const char *text)
{
    put_key(json, key);
    yajl_gen_number(json, text, strlen(text));
}

void json_put_null(yajl_gen json, const char *key)
{
    json_put_literal(json, key, "null");
}

void json_put_bool(yajl_gen json, const char *key, bool value)
{
    json_put_literal(json, key, value ? "true" : "false");
}

void json_put_string(yajl_gen json, const char *key, const char *text)
{
    put_key(json, key);
    if (text)
        yajl_gen_string(json, (const unsigned char *)text, strlen(text));
    else
        yajl_gen_null(json);
}

/* Writes backwards from `end` and returns the start. printf() would be most of a save's time. */
static char *format_millionths(char *end, int64_t millionths)
{
    uint64_t size = millionths < 0 ? -millionths : millionths;
    uint32_t fraction = size % 1000000;
    if (fraction) {
        int digits = 6;
        for (; fraction % 10 == 0; digits--)
            fraction /= 10;
        for (; digits > 0; digits--, fraction /= 10)
            *--end = '0' + fraction % 10;
        *--end = '.';
    }
    size /= 1000000;
    do
        *--end = '0' + size % 10;
    while (size /= 10);
    if (millionths < 0)
        *--end = '-';
    return end;
}

void json_put_number(yajl_gen json, const char *key, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE], *end = text + sizeof text;
    double millionths = rint(value * 1e6);
    if (fabs(millionths) < 0x1p53 && millionths / 1e6 == value) {
        const char *start = format_millionths(end, millionths);
        put_key(json, key);
        yajl_gen_number(json, start, end - start);
    } else {
        json_put_literal(json, key,
                         isfinite(value) ? g_ascii_dtostr(text, sizeof text, value) : "null");
    }
}

void json_put_repeated(yajl_gen json, const char *key, const char *text, size_t count)
{
    ARRAY(key)
        for (size_t i = 0; i < count; i++)
            json_put_literal(json, NULL, text);
}

void json_put_known_string(yajl_gen json, const char *key, const char *text)
{
    if (text)
        json_put_string(json, key, text);
}

void json_put_known_number(yajl_gen json, const char *key, double value)
{
    if (isfinite(value))
        json_put_number(json, key, value);
}
