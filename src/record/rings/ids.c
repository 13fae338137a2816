#include "record/rings/ids.h"

#include <stdlib.h>

/* Far more than can be alive at once and in use; the table is only a cache. */
#define MAX_REMEMBERED_IDS 65536

static void remember(struct member *member, int32_t inner, int32_t outer)
{
    if (!member->outer_ids)
        member->outer_ids = g_hash_table_new(NULL, NULL);
    if (g_hash_table_size(member->outer_ids) >= MAX_REMEMBERED_IDS)
        g_hash_table_remove_all(member->outer_ids);
    g_hash_table_insert(member->outer_ids, GINT_TO_POINTER(inner), GINT_TO_POINTER(outer));
}

static bool recall(const struct member *member, int32_t inner, int32_t *outer)
{
    void *value;
    if (!member->outer_ids ||
        !g_hash_table_lookup_extended(member->outer_ids, GINT_TO_POINTER(inner), NULL, &value))
        return false;
    *outer = GPOINTER_TO_INT(value);
    return true;
}

static void learn_children(struct member *member, int32_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/children", member->pid, tid);
    g_autofree char *list = NULL;
    if (!g_file_get_contents(path, &list, NULL, NULL))
        return;
    char *at = list;
    for (int32_t child; (child = strtol(at, &at, 10)) > 0;)
        remember(member, task_inner_id(child), child);
}

static int32_t translate(struct member *member, int32_t inner, bool is_child)
{
    int32_t outer = 0;
    if (recall(member, inner, &outer))
        return outer;
    remember(member, inner, 0); /* one look is enough for a task that has gone */
    g_autoptr(GArray) tids = proc_list_ids("/proc/%d/task", member->pid);
    for (unsigned i = 0; i < tids->len; i++) {
        int32_t tid = g_array_index(tids, int32_t, i);
        if (is_child)
            learn_children(member, tid);
        else
            remember(member, task_inner_id(tid), tid);
    }
    recall(member, inner, &outer);
    return outer;
}

int32_t member_find_thread(struct member *member, int32_t inner_tid)
{
    return inner_tid == member->name.pid ? member->pid : translate(member, inner_tid, false);
}

int32_t member_child(struct member *member, int32_t inner_pid)
{
    if (inner_pid <= 0)
        return 0;
    if (!member_shares_ids(member))
        return translate(member, inner_pid, true);
    int32_t parent = process_parent(inner_pid);
    return parent == 0 || parent == member->pid ? inner_pid : 0;
}

void member_adopt(struct member *parent, const struct member *child)
{
    remember(parent, child->name.pid, child->pid);
}
