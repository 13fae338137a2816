/* The recorder's end of libsetae: the socket that processes join by, and their rings. */
#pragma once

#include <glib.h>

#include "common/events/source.h"

enum control_command {
    CONTROL_START,
    CONTROL_STOP,
    CONTROL_PAUSE,
    CONTROL_RESUME,
    CONTROL_STATUS,
    CONTROL_SAVE,
    CONTROL_EXIT, /* the process that started the recorder is exiting, and waits for the file */
};

/* From `setae ctl` or the library, whose right to ask has been checked. */
struct control_request {
    enum control_command command;
    bool from_library;
    int32_t pid;      /* who asks */
    const char *path; /* for CONTROL_SAVE: absolute, or NULL for the recording's own output */
    int connection;   /* the handler's, to pass to control_reply() now or later */
};

/* Answers with 0 or an errno value and text for the user, and closes the connection. */
void control_reply(int connection, int code, const char *text);

struct runtime_source_options {
    uint64_t timer_interval; /* 0: the processes arm no timers */
    uint32_t stack_size;
    bool reports_modules; /* false when perf events give the mappings */
    void (*on_request)(void *context, const struct control_request *request);
    void *context;
    int32_t root_pid; /* the process attached to, by which `setae ctl` finds us; 0 for a launch */
};

struct runtime_source *runtime_source_create(const struct runtime_source_options *options,
                                             GError **error);
void runtime_source_destroy(struct runtime_source *runtime);

struct source *runtime_source_events(struct runtime_source *runtime);

/*
 * Readable when a request waits: then call runtime_source_serve().
 * Processes that merely join are taken in by the source's collect step, and wake nobody.
 */
int runtime_source_descriptor(const struct runtime_source *runtime);
void runtime_source_serve(struct runtime_source *runtime);

/*
 * The recorder's environment, changed so that `command` joins this recording: by preloading the
 * runtime if `preload` is set, and otherwise only if it links the library. Sets *obstacle to why
 * the runtime cannot enter the command ("statically linked"), or to NULL.
 */
char **runtime_source_environment(const struct runtime_source *runtime, char *const *command,
                                  bool preload, const char **obstacle);

/* Tells the library that started this recorder how to join, or else why it failed. */
void runtime_source_welcome(const struct runtime_source *runtime, int library_socket);
void runtime_source_refuse(int library_socket, const GError *error);

/* Takes the events that have passed the stages: the recording's state, and the ends of processes.
 */
void runtime_source_accept(struct runtime_source *runtime, const struct event *event);

/* Tells every process that the recording is over for good. */
void runtime_source_end(struct runtime_source *runtime);
