/*
 * Follows file operations, if the recording asks for them. The hooks on calls that can wait tell of
 * reads, writes and syncs; hooks.c has the others. known.c says which file a call was about, and
 * report.c tells the recorder. All of it is safe in a signal handler, and leaves errno alone.
 */
#pragma once

#include "program/runtime/safe/link.h"

/* After joining a recording, for which the runtime has itself read so many bytes. */
void files_start(uint64_t own_bytes);
/* They are nothing that the hooks have missed. */
void files_report_own_reading(uint64_t bytes);
/* At the exit. */
void files_report_kernel_count(void);

void files_reset_after_fork(void);

/* Before a call. If that is not 0, files_end() is to follow. */
static inline uint64_t files_begin(void)
{
    return __builtin_expect(membership.session.flags & SESSION_FOLLOWS_FILES, false) &&
                   link_gate_is_open() && may_call_kernel()
               ? link_ticks()
               : 0;
}

struct file_call {
    enum file_operation operation;
    uint64_t start;   /* from files_begin(); 0 for a call whose time belongs to another file */
    long result;      /* bytes, a descriptor or 0; negative for a failure, and with a path -errno */
    int descriptor;   /* of the file, or with a path of its directory */
    const char *path; /* may be NULL */
    bool is_of_no_file; /* the path is one of the PATH_ names */
};

/* To be called by the hook itself: its own frame is left out of the stack. */
void files_end(const struct file_call *call);

/* After a system call that has succeeded, which may have opened a way past the hooks. */
void files_note_system_call(long number);

/* For a call that copies from one descriptor to another. */
static inline __attribute__((always_inline)) void files_end_copy(uint64_t start, long result,
                                                                 int from, int to)
{
    files_end(&(struct file_call){FILE_WRITE, start, result, to});
    files_end(&(struct file_call){FILE_READ, 0, result, from});
}
