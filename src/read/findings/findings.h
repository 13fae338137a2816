/* The consumers that find what went wrong in a run. Each is in the file of its name. */
#pragma once

#include "read/history_decoder/past.h"
#include "read/profile/findings.h"

extern const struct consumer gil_consumer;
extern const struct consumer deadlocks_consumer;
extern const struct consumer losses_consumer;
extern const struct consumer memory_growth_consumer;
extern const struct consumer troubles_consumer;

/* With the clues that have been added. `thread` is NULL if it is about none. */
static inline void past_add_finding(struct past *past, enum finding_kind kind,
                                    const struct past_thread *thread, uint64_t time)
{
    profile_add_finding(past->profile, (struct profile_finding){
                                           kind, thread ? thread->process->last.pid : 0,
                                           thread ? thread->last.tid : 0, to_milliseconds(time)});
}
