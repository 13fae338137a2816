/* What a recording is asked to do. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "read/save/save.h"
#include "record/triggers/triggers.h"

#define DEFAULT_OUTPUT "profile.json.gz"
#define DEFAULT_ALLOCATION_INTERVAL (512 << 10)

enum engine {
    ENGINE_AUTO,
    ENGINE_PERF,
    ENGINE_TIMER,
};

bool engine_parse(const char *name, enum engine *engine, GError **error);

struct recorder_options {
    /* Either a command to launch, or processes to attach to, in a list that ends in 0. */
    char **command;
    const int32_t *pids;
    /*
     * The library in the first started this recorder, and waits on this socket to hear that
     * recording has begun, or why not. Otherwise -1.
     */
    int library_socket;

    const char *output; /* with its % patterns; NULL to save only on request */
    enum profile_format format;
    enum engine engine;
    uint64_t interval;
    uint64_t duration, delay, last; /* 0 for none */
    uint64_t every;                 /* the length of a segment; 0 for none */
    unsigned keep;                  /* how many saves; 0 for all */
    const struct trigger *triggers;
    size_t trigger_count;
    const char *on_save; /* NULL for no command */
    uint64_t buffer_size;
    uint32_t stack_size;          /* for perf events, whose every sample takes that much room */
    uint32_t runtime_stack_size;  /* its copy ends where the stack does */
    unsigned workers;             /* the threads that may unwind, the recorder's own among them */
    uint64_t allocation_interval; /* in bytes; 0 to sample no allocations */
    const char *threads;          /* NULL for all */
    /* Of the type that GLib parses flags into. */
    gboolean starts_paused, split, wait_all, embed_source, quiet, keeps_secrets;
    gboolean follows_files, is_native_only;
};

/* What `setae record` uses when given no option. */
struct recorder_options recorder_default_options(void);

/* Whether each value is within its limits. A recording checks this too. */
bool recorder_options_check(const struct recorder_options *options, GError **error);

/* Setae failed, and not the command. */
#define EXIT_OWN_FAILURE 125

/* The subcommand that a recorder becomes when it breaks down. */
#define BREAKDOWN_COMMAND "see-command-out"
