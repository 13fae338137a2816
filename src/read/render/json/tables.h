/* Shorthand for writing to a yajl_gen named `json`. */
#pragma once

#include "read/formats/json_writer.h"

/* The statement that follows one of these writes the members. */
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
