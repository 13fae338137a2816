/* One look at one thread, shared by the files that draw conclusions from it. */
#pragma once

#include "record/poller/watch.h"

struct look {
    struct poller *poller;
    struct thread_watch *watch;
    int32_t pid, tid;
    uint64_t time; /* after the totals were read, and before anything else */
    struct schedstat totals;
    bool has_call, is_denied, is_revisit;
    bool has_had_turn; /* since the last look; only kept without switch records */
    struct system_call call;
    struct snapshot snapshot;
    struct task_stat stat; /* its state is 0 unless it was read */
};

static inline ssize_t look_read_file(const struct look *look, struct kept_file *file,
                                     const char *name, char text[PROC_TEXT_SIZE])
{
    return kept_file_read(file, text, PROC_TEXT_SIZE, "/proc/%d/task/%d/%s", look->pid, look->tid,
                          name);
}

static inline void look_emit(const struct look *look, struct event event)
{
    event.time = look->time;
    event.pid = look->pid;
    event.tid = look->tid;
    poller_emit(look->poller, event);
}

static inline bool look_read_stat(struct look *look)
{
    char text[PROC_TEXT_SIZE];
    return look_read_file(look, &look->watch->stat, "stat", text) > 0 &&
           task_stat_parse(text, &look->stat);
}

/* image.c. For a thread that the kernel does not report on. */
void look_for_exec_or_rename(struct look *look);

/* runner.c */
void look_at_runner(struct look *look);
