#include "record/rings/ids.h"

#include <stdlib.h>
#include <string.h>

/* Far more than can be alive at once and in use; the table is only a cache. */
#define MAX_REMEMBERED_IDS 65536

/* The last number on a line of the task's status: for NSpid, its id in its own namespace. */
static int32_t status_number(int32_t tid, const char *key)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
    g_autofree char *status = NULL;
    if (!g_file_get_contents(path, &status, NULL, NULL))
        return 0;
    char *line = strstr(status, key);
    if (!line)
        return 0;
    *strchrnul(line + 1, '\n') = '\0';
    const char *last = strrchr(line, '\t');
    return last ? strtol(last, NULL, 10) : 0;
}

int32_t process_parent(int32_t pid)
{
    return status_number(pid, "\nPPid:");
}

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
        remember(member, status_number(child, "\nNSpid:"), child);
}

static int32_t translate(struct member *member, int32_t inner, bool is_child)
{
    int32_t outer = 0;
    if (recall(member, inner, &outer))
        return outer;
    remember(member, inner, 0); /* one look is enough for a task that has gone */
    g_autofree char *path = g_strdup_printf("/proc/%d/task", member->pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    for (const char *name; tasks && (name = g_dir_read_name(tasks));) {
        int32_t tid = strtol(name, NULL, 10);
        if (is_child)
            learn_children(member, tid);
        else
            remember(member, status_number(tid, "\nNSpid:"), tid);
    }
    recall(member, inner, &outer);
    return outer;
}

int32_t member_find_thread(struct member *member, int32_t inner_tid)
{
    return inner_tid == member->inner_pid ? member->pid : translate(member, inner_tid, false);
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
    remember(parent, child->inner_pid, child->pid);
}
