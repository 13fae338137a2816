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

/* The rest write to a yajl_gen named `json`. The statement after one of these writes the members.
 */
#define ONCE(flag, begin, end) for (bool flag = ((begin), true); flag; (flag) = ((end), false))
#define WITHIN(begin, end) ONCE(G_PASTE(is_open_, __COUNTER__), begin, end)
#define OBJECT(key) WITHIN(json_begin_object(json, key), json_end_object(json))
#define ARRAY(key) WITHIN(json_begin_array(json, key), json_end_array(json))
#define TABLE_WHERE(key, type, row, rows, condition) \
    ARRAY(key)                                       \
        FOR_EACH(const type, row, rows)              \
            if (condition)                           \
                OBJECT(NULL)
#define TABLE(key, type, row, rows) TABLE_WHERE(key, type, row, rows, true)

/* Adds them to the array that is open. */
#define NUMBERS(...)                                                      \
    do {                                                                  \
        const double numbers[] = {__VA_ARGS__};                           \
        for (size_t number = 0; number < G_N_ELEMENTS(numbers); number++) \
            json_put_number(json, NULL, numbers[number]);                 \
    } while (0)

/* A column: `value` for each round of `loop`, or with `row` pointing to each element of `rows`. */
#define WRITE_COLUMN_OVER(key, loop, value) \
    ARRAY(key)                              \
    loop json_put_number(json, NULL, value)
#define WRITE_COLUMN(key, type, rows, value) \
    WRITE_COLUMN_OVER(key, FOR_EACH(const type, row, rows), value)
#define WRITE_STRINGS(key, list)                  \
    ARRAY(key)                                    \
        FOR_EACH_POINTER(const char, each_, list) \
    json_put_string(json, NULL, each_)
