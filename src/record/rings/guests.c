#include "record/rings/guests.h"

#include <inttypes.h>

#include "common/events/task.h"
#include "common/proc/proc.h"

/* One that has not been found by then has ended. */
#define PATIENCE (2 * SECOND)

struct newcomer {
    struct member *member;
    uint32_t number;
    uint64_t since;
};

struct guests {
    GArray *newcomers;
    GHashTable *processes; /* the living ones, as struct process_info */
};

struct guests *guests_create(void)
{
    struct guests guests = {g_array_new(false, false, sizeof(struct newcomer)),
                            g_hash_table_new(NULL, NULL)};
    return g_memdup2(&guests, sizeof guests);
}

void guests_destroy(struct guests *guests)
{
    for (unsigned i = 0; i < guests->newcomers->len; i++)
        member_destroy(g_array_index(guests->newcomers, struct newcomer, i).member);
    g_array_unref(guests->newcomers);
    g_hash_table_unref(guests->processes);
    g_free(guests);
}

void guests_accept(struct guests *guests, const struct event *event)
{
    if (event->type == EVENT_FINISH)
        g_hash_table_remove_all(guests->processes);
    else if (event->type == EVENT_PROCESS && event->change.kind == TASK_STARTED)
        g_hash_table_add(guests->processes, (void *)event->process);
    else if (event->type == EVENT_PROCESS && event->change.kind == TASK_ENDED)
        g_hash_table_remove(guests->processes, event->process);
}

/* Its first lane is mapped in no other process, since rings are not inherited. */
static bool has_arena_of(int32_t pid, const struct newcomer *newcomer)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid), *maps = NULL;
    g_autofree char *pattern = g_strdup_printf(" rw-s %" PRIx64 " \\S+ %" PRIu64 " ",
                                               guest_arena_offset(newcomer->number) + ARENA_UNIT,
                                               newcomer->member->host->inode);
    return g_file_get_contents(path, &maps, NULL, NULL) &&
           g_regex_match_simple(pattern, maps, G_REGEX_RAW, 0);
}

static bool find_process(const struct guests *guests, const struct newcomer *newcomer)
{
    struct member *member = newcomer->member;
    member->inner_pid = member_header(member)->guest_pid;
    GHashTableIter each;
    g_hash_table_iter_init(&each, guests->processes);
    for (struct process_info *process; member->inner_pid && !member->pid &&
                                       g_hash_table_iter_next(&each, (void **)&process, NULL);) {
        if (process->start + PATIENCE > newcomer->since &&
            task_inner_id(process->pid) == member->inner_pid &&
            has_arena_of(process->pid, newcomer))
            member->pid = process->pid;
    }
    return member->pid;
}

void guests_admit(struct guests *guests, struct runtime_stream *stream, enum wire_state state)
{
    uint64_t now = clock_now();
    for (unsigned i = 0; i < stream->members->len; i++) {
        struct member *host = stream->members->pdata[i];
        for (uint32_t count = member_header(host)->guests;
             host->guests_seen < MIN(count, host->guest_room); host->guests_seen++) {
            struct newcomer newcomer = {member_create_guest(host, host->guests_seen),
                                        host->guests_seen, now};
            if (newcomer.member)
                g_array_append_val(guests->newcomers, newcomer);
        }
    }
    for (unsigned i = guests->newcomers->len; i-- > 0;) {
        const struct newcomer *newcomer = &g_array_index(guests->newcomers, struct newcomer, i);
        if (find_process(guests, newcomer)) {
            member_set_state(newcomer->member, state);
            runtime_stream_add(stream, newcomer->member, 0);
        } else if (now > newcomer->since + PATIENCE) {
            member_release_guest(newcomer->member);
            member_destroy(newcomer->member);
        } else {
            continue;
        }
        g_array_remove_index(guests->newcomers, i);
    }
}
