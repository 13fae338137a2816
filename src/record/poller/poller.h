/*
 * The source that reads from /proc what no record tells: the stacks of sleeping threads, the
 * scheduler's totals, priorities, quotas, and the births and deaths of tasks that report neither.
 * It never signals or stops a thread.
 */
#pragma once

#include "common/base/clock.h"
#include "common/events/task.h"
#include "common/proc/cgroup.h"
#include "record/poller/discovery.h"

/* Events go to the sink out of order, and it must not call back. */
struct poller *poller_create(const struct event_sink *sink);
void poller_destroy(struct poller *poller);

/* Before the first round. */
void poller_set_note_taker(struct poller *poller, struct note_taker taker);

/* Takes the events that have passed the stages: they say whom to watch, and who has run. */
void poller_accept(struct poller *poller, const struct event *event);

/* The time until the next round: POLL_PERIOD, and longer the longer nothing has stirred. */
uint64_t poller_pause(const struct poller *poller, uint64_t now);

/* One round. Idle threads take turns, unless it is thorough. */
void poller_poll(struct poller *poller, uint64_t now, bool is_thorough);

/* The caller was suspended along with the threads that it saw stopped, which were so until now. */
void poller_resume(struct poller *poller, uint64_t now);

/* A last look at a child that has exited and is about to be reaped. */
void poller_look_at_zombie(struct poller *poller, int32_t pid);

/* Whether the caller's own cgroup was found to have been throttled, at or after this time. */
bool poller_was_throttled(const struct poller *poller, uint64_t since);

/* NULL if it is not known. */
const struct cgroup *poller_cgroup_of(struct poller *poller, int32_t pid);

struct discovery *poller_discovery(struct poller *poller);
