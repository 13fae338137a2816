#include "read/history_decoder/past.h"

const struct chunk_string *past_bytes(const struct past *past, uint32_t number)
{
    if (number == 0 || number > past->strings->len)
        return NULL;
    return &g_array_index(past->strings, struct chunk_string, number - 1);
}

const char *past_string(const struct past *past, uint32_t number)
{
    struct chunk_string *string = (struct chunk_string *)past_bytes(past, number);
    if (string && !string->interned)
        string->interned = profile_intern(past->profile, string->bytes);
    return string ? string->interned : NULL;
}

struct past_thread *past_thread(const struct past *past, uint32_t serial)
{
    struct past_thread *thread = g_hash_table_lookup(past->threads, GUINT_TO_POINTER(serial));
    return thread && thread->index != PROFILE_NONE ? thread : NULL;
}

const struct past_thread *past_thread_with_id(struct past *past, int32_t tid)
{
    if (!past->threads_by_id) {
        past->threads_by_id = g_hash_table_new(NULL, NULL);
        for (unsigned i = 0; i < past->thread_list->len; i++) {
            struct past_thread *thread = past->thread_list->pdata[i];
            void *key = GINT_TO_POINTER(thread->last.tid);
            if (!g_hash_table_insert(past->threads_by_id, key, thread))
                g_hash_table_insert(past->threads_by_id, key, NULL);
        }
    }
    return g_hash_table_lookup(past->threads_by_id, GINT_TO_POINTER(tid));
}
