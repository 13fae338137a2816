/*
 * Streamed JSON, on yajl. Each call writes one value: under `key` in an object, or with a NULL key
 * in an array. A NULL string, and a number that is not finite, are written as null.
 */
#pragma once

#include <math.h>
#include <yajl/yajl_gen.h>

#include "read/formats/output.h"

yajl_gen json_writer_create(struct output *output);
yajl_gen json_writer_create_indented(struct output *output); /* for people to read too */
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(yajl_gen, yajl_gen_free, NULL)

void json_begin_object(yajl_gen json, const char *key);
void json_end_object(yajl_gen json);
void json_begin_array(yajl_gen json, const char *key);
void json_end_array(yajl_gen json);

void json_put_string(yajl_gen json, const char *key, const char *text);
void json_put_bool(yajl_gen json, const char *key, bool value);
void json_put_null(yajl_gen json, const char *key);
/* Exact, and short and quick for a number with up to six decimals. */
void json_put_number(yajl_gen json, const char *key, double value);
/* `text` is JSON already. */
void json_put_literal(yajl_gen json, const char *key, const char *text);
/* An array of `count` times the same literal. */
void json_put_repeated(yajl_gen json, const char *key, const char *text, size_t count);

/* These leave out the member when its value is unknown. */
void json_put_known_string(yajl_gen json, const char *key, const char *text);
void json_put_known_number(yajl_gen json, const char *key, double value);

/* Milliseconds, rounded for writing. */
static inline double to_microsecond(double milliseconds)
{
    return rint(milliseconds * 1e3) / 1e3;
}

static inline double to_nanosecond(double milliseconds)
{
    return rint(milliseconds * 1e6) / 1e6;
}

static inline void json_put_time(yajl_gen json, const char *key, double milliseconds)
{
    json_put_number(json, key, to_nanosecond(milliseconds));
}

/* Rounds a series of amounts to whole numbers whose sum does not drift. */
static inline double round_with_carry(double amount, double *carry)
{
    double rounded = rint(amount + *carry);
    *carry += amount - rounded;
    return rounded;
}

/* A column, to the caller's `json`: `value` for each round of `loop`. */
#define WRITE_COLUMN_OVER(key, loop, value)      \
    do {                                         \
        json_begin_array(json, key);             \
        loop json_put_number(json, NULL, value); \
        json_end_array(json);                    \
    } while (0)
/* With `row` pointing to each element of `rows`. */
#define WRITE_COLUMN(key, type, rows, value) \
    WRITE_COLUMN_OVER(key, FOR_EACH(const type, row, rows), value)
