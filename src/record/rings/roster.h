/* Which arenas and members a recording has: who has joined, under which pid, and who has gone. */
#pragma once

#include "common/events/event.h"
#include "record/rings/member.h"

struct roster {
    GPtrArray *arenas;     /* the common one, if there is any, comes first and stays */
    GPtrArray *members;    /* those whose pid is known, in the order of their joining */
    GPtrArray *unknown;    /* those in other pid namespaces whose process has yet to be found */
    GHashTable *latest;    /* the last member with each pid */
    GHashTable *processes; /* the living ones' struct process_info, to its inner pid once read */
    GArray *found;
    struct arena *common;
    enum wire_state state;
    uint64_t sweep_time, collected_at, settlings;
    uint64_t unsound_rings; /* since they were last reported */
};

void roster_init(struct roster *roster);
void roster_deinit(struct roster *roster);

/* Takes over the arena. */
void roster_add_arena(struct roster *roster, struct arena *arena);
void roster_set_state(struct roster *roster, enum wire_state state);

/* Learns from the stages which processes there are. */
void roster_accept(struct roster *roster, const struct event *event);

/*
 * Finds who has come and gone, and takes note of what each has published. All that a member which
 * is gone has written is then in sight, and so is every member that a record in sight tells of.
 */
void roster_collect(struct roster *roster);

/* Lets go of those that are gone and have been read. */
void roster_release(struct roster *roster);
