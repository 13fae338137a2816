/* Reads and parses the files of /proc and /sys. Any may be absent, denied, or gone by then. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define PROC_TEXT_SIZE 4096
#define TASK_NAME_SIZE 64

/* Both return the length of the text, which they end with NUL, or a negative errno value. */
ssize_t proc_read(char *text, size_t size, const char *path_format, ...) G_GNUC_PRINTF(3, 4);

/* A file that is read often. It stays open while descriptors are plentiful. Starts as zeros. */
struct kept_file {
    int descriptor_plus_one;
};

ssize_t kept_file_read(struct kept_file *file, char *text, size_t size, const char *path_format,
                       ...) G_GNUC_PRINTF(4, 5);
void kept_file_close(struct kept_file *file);

/* Raises this process's descriptor limit as far as it goes. */
void descriptors_raise_limit(void);
/* Whether this one can be kept without crowding out those needed for a moment. */
bool descriptor_may_be_kept(int descriptor);

/* What follows `key` and any blanks at the start of a line, or NULL. */
const char *proc_field(const char *text, const char *key);
bool proc_number(const char *text, const char *key, uint64_t *number);

/* The numeric names in a directory, as int32_t; empty if it cannot be read. */
GArray *proc_list_ids(const char *path_format, ...) G_GNUC_PRINTF(1, 2);

struct task_stat {
    char name[TASK_NAME_SIZE];
    char state;
    bool is_exiting;
    int32_t parent_pid;
    int cpu, thread_count;
    uint64_t birth;       /* rounded down to a hundredth of a second */
    uint64_t stack_start; /* 0 unless the reader may trace the task */
    int wait_status;      /* of a zombie that the reader may trace; otherwise -1 */
};

bool task_stat_parse(const char *text, struct task_stat *stat);
bool task_stat_read(int32_t pid, int32_t tid, struct task_stat *stat);

struct schedstat {
    uint64_t run_time, run_delay;
    uint64_t turns; /* how often it was given a CPU */
};

bool schedstat_parse(const char *text, struct schedstat *totals);

/* Both give 0 if the task is gone. The second is its id in its own pid namespace. */
int32_t process_parent(int32_t pid);
int32_t task_inner_id(int32_t tid);

/* The thread of this process that calls itself so, or 0. */
int32_t thread_outer_id(int32_t pid, int32_t inner_tid);

/* The mount that a descriptor's file is on; 0 if unknown. */
uint64_t descriptor_mount(int descriptor);

/* The CPU time of all its threads, living and dead; 0 if it is gone. */
uint64_t process_cpu_time(int32_t pid);
