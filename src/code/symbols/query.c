#include "code/symbols/query.h"

#include "code/symbols/demangle.h"
#include "common/base/order.h"

#define MOST_NAMES_SHOWN 3

void query_init(struct query *query, const uint64_t *addresses, size_t count)
{
    *query = (struct query){
        .addresses = g_memdup2(addresses, count * sizeof *addresses),
        .count = count,
        .answers = g_new0(struct answer, count),
        .strings = g_string_chunk_new(16 << 10),
        .readable_names = g_hash_table_new(g_str_hash, g_str_equal),
    };
}

void query_deinit(struct query *query)
{
    query_forget_answers(query);
    g_hash_table_unref(query->readable_names);
    g_string_chunk_free(query->strings);
    g_free(query->answers);
    g_free(query->addresses);
}

void query_shift(struct query *query, uint64_t distance)
{
    for (size_t i = 0; i < query->count; i++)
        query->addresses[i] += distance;
}

void query_forget_answers(struct query *query)
{
    for (size_t i = 0; i < query->count; i++) {
        g_clear_pointer(&query->answers[i].positions, g_array_unref);
        query->answers[i] = (struct answer){0};
    }
}

size_t query_first_from(const struct query *query, uint64_t address)
{
    return COUNT_WHILE(i, query->count, query->addresses[i] < address);
}

bool query_is_named(const struct query *query)
{
    for (size_t i = 0; i < query->count; i++) {
        if (!query->answers[i].name)
            return false;
    }
    return true;
}

const char *query_keep(struct query *query, const char *text)
{
    return text ? g_string_chunk_insert_const(query->strings, text) : NULL;
}

const char *query_readable_name(struct query *query, const char *symbol)
{
    const char *name = g_hash_table_lookup(query->readable_names, symbol);
    if (!name) {
        g_autofree char *readable = demangle(symbol, query->has_ada);
        name = query_keep(query, readable);
        g_hash_table_insert(query->readable_names, g_string_chunk_insert(query->strings, symbol),
                            (char *)name);
    }
    return name;
}

const char *query_one_of(struct query *query, const GPtrArray *names)
{
    if (names->len < 2)
        return names->len ? query_keep(query, names->pdata[0]) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "(one of %u) ", names->len);
    for (guint i = 0; i < MIN(names->len, MOST_NAMES_SHOWN); i++)
        g_string_append_printf(text, "%s%s", i ? " | " : "", (const char *)names->pdata[i]);
    return query_keep(query,
                      g_string_append(text, names->len > MOST_NAMES_SHOWN ? " | …" : "")->str);
}

void answer_add_position(struct answer *answer, struct source_position position)
{
    if (!answer->positions)
        answer->positions = g_array_new(false, false, sizeof position);
    g_array_append_val(answer->positions, position);
}
