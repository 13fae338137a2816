#include "read/history_decoder/past.h"

const struct chunk_string *past_bytes(const struct past *past, uint32_t number)
{
    if (number == 0 || number > past->strings->len)
        return NULL;
    return &g_array_index(past->strings, struct chunk_string, number - 1);
}

const char *past_intern(const struct past *past, enum text_kind kind, const char *text)
{
    g_autoptr(GString) masked =
        text ? secrets_mask(past->input->secrets, kind, text, strlen(text)) : NULL;
    return profile_intern(past->profile, masked ? masked->str : text);
}

const char *past_string(const struct past *past, uint32_t number)
{
    struct chunk_string *string = (struct chunk_string *)past_bytes(past, number);
    if (string && !string->interned)
        string->interned = past_intern(past, TEXT_MASKED, string->bytes);
    return string ? string->interned : NULL;
}

struct past_thread *past_thread(const struct past *past, uint32_t serial)
{
    struct past_thread *thread = past_any_thread(past, serial);
    return thread && thread->index != PROFILE_NONE ? thread : NULL;
}

struct holder_of_id {
    uint64_t start;
    int32_t tid;
    uint32_t number;
};

DEFINE_ORDER(compare_ids, struct holder_of_id,
             COMPARE(a->tid, b->tid) ?: COMPARE(a->start, b->start))

const struct past_thread *past_thread_with_id(struct past *past, int32_t tid, uint64_t time)
{
    if (!past->threads_by_id) {
        past->threads_by_id = kept_array(past->keeper, struct holder_of_id);
        FOR_EACH_THREAD(past) {
            struct holder_of_id holder = {thread->last.start, thread->last.tid, thread->number};
            g_array_append_val(past->threads_by_id, holder);
        }
        g_array_sort(past->threads_by_id, compare_ids);
    }
    const struct holder_of_id *list = (void *)past->threads_by_id->data, wanted = {time, tid};
    size_t count = COUNT_WHILE(i, past->threads_by_id->len, compare_ids(&list[i], &wanted) <= 0);
    return count && list[count - 1].tid == tid ? past->thread_list->pdata[list[count - 1].number]
                                               : NULL;
}
