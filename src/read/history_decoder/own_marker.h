/* Markers that Setae makes itself. */
#pragma once

#include "read/history_decoder/past.h"
#include "read/profile/findings.h"

static inline struct profile_value value_number(const char *key, double number)
{
    return (struct profile_value){key, VALUE_NUMBER, .number = number};
}

static inline struct profile_value value_string(const char *key, const char *string)
{
    return (struct profile_value){key, VALUE_STRING, .string = string};
}

/* The clues that have been added since the last were taken. */
static inline struct profile_value value_clues(const char *key, struct profile *profile)
{
    return (struct profile_value){key, VALUE_CLUES, .clues = profile_take_clues(profile)};
}

struct own_marker {
    const char *name;
    const struct fixed_schema *schema;
    uint32_t category;
    uint64_t start, end;            /* an end of 0 makes an instant */
    struct profile_value values[6]; /* those without a key, a string or a number are left out */
};

void past_add_marker(struct past *past, uint32_t thread, const struct own_marker *marker);
