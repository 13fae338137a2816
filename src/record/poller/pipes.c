#include "record/poller/pipes.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/keys.h"
#include "common/proc/proc.h"

/* Searches may take one part in this many of a CPU. */
#define COST_RATIO 500
#define SEVERAL (-1)

static void *key_of(uint64_t inode, bool writes)
{
    return (void *)(inode << 1 | writes);
}

static void note_end(GHashTable *holders, int32_t pid, int descriptor)
{
    char link[64], target[32] = "";
    uint64_t inode;
    struct stat status;
    snprintf(link, sizeof link, "/proc/%d/fd/%d", pid, descriptor);
    if (readlink(link, target, sizeof target - 1) < 0 ||
        sscanf(target, "pipe:[%" SCNu64, &inode) != 1 || lstat(link, &status) < 0)
        return;
    /* The link's mode is that which the descriptor was opened with. */
    void *key = key_of(inode, status.st_mode & S_IWUSR);
    int32_t known = GPOINTER_TO_INT(g_hash_table_lookup(holders, key));
    g_hash_table_insert(holders, key, GINT_TO_POINTER(known && known != pid ? SEVERAL : pid));
}

static void search(struct pipe_ends *ends, GHashTable *processes)
{
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    pipe_ends_deinit(ends);
    ends->holders = g_hash_table_new(key_hash, NULL);
    ends->searched_at = clock_now();
    GHashTableIter pids;
    g_hash_table_iter_init(&pids, processes);
    for (void *pid; g_hash_table_iter_next(&pids, &pid, NULL);) {
        g_autoptr(GArray) descriptors = proc_list_ids("/proc/%d/fd", GPOINTER_TO_INT(pid));
        note_end(ends->holders, GPOINTER_TO_INT(pid), STDIN_FILENO);
        for (unsigned i = 0; i < descriptors->len; i++)
            note_end(ends->holders, GPOINTER_TO_INT(pid), g_array_index(descriptors, int32_t, i));
    }
    ends->next_search = clock_now() + (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * COST_RATIO;
}

void pipe_ends_deinit(struct pipe_ends *ends)
{
    g_clear_pointer(&ends->holders, g_hash_table_unref);
}

int32_t pipe_ends_find_other(struct pipe_ends *ends, GHashTable *processes,
                             const struct wait_object *pipe, uint64_t since)
{
    if (ends->searched_at < since && clock_now() < ends->next_search)
        return -1;
    if (ends->searched_at < since)
        search(ends, processes);
    int32_t pid =
        GPOINTER_TO_INT(g_hash_table_lookup(ends->holders, key_of(pipe->id, !pipe->is_output)));
    return pid == SEVERAL ? 0 : pid;
}
