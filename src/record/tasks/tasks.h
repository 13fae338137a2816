/*
 * The first stage: one lifecycle for each task, out of what perf events, the runtime and /proc each
 * say about births, execs and ends. It replaces their events with EVENT_PROCESS and EVENT_THREAD,
 * and names the tasks of all others, so that no later stage needs an id that may be reused.
 */
#pragma once

#include "common/events/task.h"

/* `has_perf`: the kernel tells of every task, unless its records are lost. */
struct tasks *tasks_create(bool has_perf, struct event_sink next);
void tasks_destroy(struct tasks *tasks);
void tasks_accept(void *tasks, const struct event *event);

/* Living, or ended within the last second or so; otherwise NULL. */
const struct thread_info *tasks_thread(const struct tasks *tasks, int32_t tid);
const struct process_info *tasks_process(const struct tasks *tasks, int32_t pid);

unsigned tasks_living_processes(const struct tasks *tasks);
unsigned tasks_living_threads(const struct tasks *tasks);
