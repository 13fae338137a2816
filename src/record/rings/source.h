/* The source of what the runtime reports: the arenas that processes join, and their rings. */
#pragma once

#include <glib.h>

#include "common/events/source.h"
#include "common/wire/session.h"

struct runtime_source_options {
    uint64_t timer_interval; /* 0: the processes arm no timers */
    uint32_t stack_size;
    uint32_t allocation_interval; /* 0: they sample no allocations */
    bool reports_modules;         /* false when perf events give the mappings */
    bool is_native_only, times_only_scripts;
    bool follows_files;
    uint64_t buffer_size;
    int32_t root_pid; /* the process attached to, by which `setae ctl` finds us; 0 for a launch */
};

struct runtime_source *runtime_source_create(const struct runtime_source_options *options,
                                             GError **error);
void runtime_source_destroy(struct runtime_source *runtime);

struct source *runtime_source_events(struct runtime_source *runtime);

/* Processes that join are taken in by the source's collect step, and wake nobody. */
const struct session *runtime_source_session(const struct runtime_source *runtime);

/*
 * The recorder's environment, changed so that `command` joins this recording: by preloading the
 * runtime if `preload` is set, and otherwise only if it links the library. Sets *obstacle to why
 * the runtime cannot enter the command ("statically linked"), or to NULL.
 */
char **runtime_source_environment(const struct runtime_source *runtime, char *const *command,
                                  bool preload, const char **obstacle);

/* What tells the library that started this recorder how to join. Newly allocated. */
char *runtime_source_welcome(const struct runtime_source *runtime);

/* Takes the events that have passed the stages: the recording's state, and ends of processes. */
void runtime_source_accept(struct runtime_source *runtime, const struct event *event);

/* Tells every process that the recording is over for good. */
void runtime_source_end(struct runtime_source *runtime);
