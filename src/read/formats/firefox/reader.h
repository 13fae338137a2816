/*
 * The parts that the processed and Gecko readers share. Nothing in a file is trusted. The first
 * error sticks: calls after it return harmless values, and loops stop when they see it.
 */
#pragma once

#include <math.h>

#include "common/base/keys.h"
#include "read/formats/firefox/common.h"
#include "read/formats/json_value.h"
#include "read/formats/load_detail.h"

#define MOST_ENTRIES 3000000
#define LARGEST_ADDRESS 0x1.fffffffffffffp63
/* In milliseconds, about 300 years: later arithmetic in nanoseconds cannot overflow. */
#define LONGEST_TIME 9e12

/* Packed, so that a sample costs one lookup in a table that may be far larger than the cache. */
struct folded_stack {
    uint32_t row : 29; /* in the samples that had it last */
    uint32_t state : 3;
};

struct firefox_reader {
    struct profile *profile;
    Keeper *keeper;
    enum load_detail detail;
    GError *error;
    size_t entry_count; /* see within_limit() */
    bool is_gecko;
    bool is_ours;                 /* the file has meta.setae */
    bool is_one_command;          /* the profile's command is its first process's */
    double shift;                 /* added to the times of the process being read */
    double cpu_unit;              /* in milliseconds; NAN if the file has no CPU times */
    GArray *categories;           /* the model's index for each of the file's */
    GHashTable *processes;        /* id to index plus one */
    GHashTable *threads;          /* the same */
    GHashTable *private_objects;  /* of the current thread's wakes: their whole names, by number */
    GArray *marked_waits;         /* see read_wait_marker(); NULL until there is one */
    GHashTable *live_allocations; /* process and address to index */
    GPtrArray *sentences;         /* of the findings, as the file has them */
    GPtrArray *strings;           /* the string table in use; they are not interned */
    uint32_t first_stack;         /* the model's number for row 0 of the stack table in use */
    /* The model's stack for a cell, or PROFILE_NONE. */
    uint32_t (*read_stack)(struct firefox_reader *reader, struct json cell, const char *what);
    void *context;
    /* For less than LOAD_EVERYTHING. */
    struct folded_stack *folded; /* by stack */
    size_t folded_count;
    double outline_rows; /* into which a thread's outline cuts the profile's time; or INFINITY */
    GHashTable *pools;   /* process name to the samples of all of that name */
};

/* `what` names the place in an error. */

void reader_fail(struct firefox_reader *reader, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The member, which must be there and of this type. */
struct json require(struct firefox_reader *reader, struct json object, const char *key,
                    enum json_type type);

/* An array of threads, processes, counters or libraries, after a check of how many there are. */
struct json within_limit(struct firefox_reader *reader, struct json array, const char *what);

static inline bool is_index(double number, size_t count)
{
    return number >= 0 && number < count && number == (uint32_t)number;
}

/* Below `count`, or else PROFILE_NONE and an error. */
uint32_t read_index(struct firefox_reader *reader, struct json value, size_t count,
                    const char *what);
/* Also takes null and -1, as PROFILE_NONE. */
uint32_t read_optional_index(struct firefox_reader *reader, struct json value, size_t count,
                             const char *what);
/* Milliseconds. NAN if it is absent. */
double read_duration(struct firefox_reader *reader, struct json value, const char *what);
double read_time(struct firefox_reader *reader, struct json value, const char *what); /* shifted */
/* A whole number from 0 to `largest`, also from a string; or else 0. */
uint64_t read_whole(struct json value, double largest);
/* 0 if it is no finite number. */
double read_amount(struct json object, const char *key);
/* Interned. NULL if it is no string. */
const char *read_text(struct firefox_reader *reader, struct json object, const char *key);
void use_string_table(struct firefox_reader *reader, struct json table);
const char *read_string_index(struct firefox_reader *reader, struct json value, const char *what);
/* The model's index. PROFILE_NONE for null. */
uint32_t read_category(struct firefox_reader *reader, struct json value, const char *what);
/* `path` is NULL if the entry has its own. */
uint32_t read_library(struct firefox_reader *reader, struct json library, const char *path);
/* Checks a row of a stack table, given the depths of those before it, and appends its own. */
bool check_stack_row(struct firefox_reader *reader, GArray *depths, double parent);
