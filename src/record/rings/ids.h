/* From the ids that a member sees to the recorder's. Each result is 0 if it cannot be told. */
#pragma once

#include "common/proc/proc.h"
#include "record/rings/member.h"

int32_t member_find_thread(struct member *member, int32_t inner_tid);

static inline bool member_shares_ids(const struct member *member)
{
    return member->pid == member->name.pid;
}

static inline int32_t member_thread(struct member *member, int32_t inner_tid)
{
    if (inner_tid <= 0)
        return 0;
    return member_shares_ids(member) ? inner_tid : member_find_thread(member, inner_tid);
}

/* Also 0 for a live process that is no child of the member, which may not speak for it. */
int32_t member_child(struct member *member, int32_t inner_pid);

/* Lets `parent` name this child later, when it has been reaped and /proc has forgotten it. */
void member_adopt(struct member *parent, const struct member *child);
