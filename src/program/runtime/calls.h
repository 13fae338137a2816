/*
 * The runtime as a table of calls. A process that both links the library and has the preload
 * library holds two copies of the runtime; the linked one then uses the other's table, and stays
 * idle.
 */
#pragma once

#include "program/runtime/control.h"
#include "program/runtime/markers.h"

struct runtime_calls {
    const uint32_t *(*gate)(void);
    int (*start)(const struct setae_options *options);
    int (*save)(const char *path);
    int (*stop)(void);
    int (*pause)(void);
    int (*resume)(void);
    enum wire_state (*state)(void);
    int (*add_callback)(unsigned changes, setae_callback *callback, void *context);
    int (*remove_callback)(setae_callback *callback, void *context);
    void (*set_thread_name)(const char *name);
    void (*set_process_name)(const char *name);
    void (*set_process_type)(const char *type);
    int32_t (*thread_id)(void);
    uint64_t (*new_id)(void);
    setae_stack *(*capture)(const caller_state *caller);
    setae_schema *(*schema_create)(const char *name);
    int (*schema_add)(setae_schema *schema, const char *key, const char *label,
                      enum setae_format format, enum setae_graph graph);
    uint64_t (*emit)(const struct setae_marker *marker, const caller_state *caller);
    void (*count)(const char *name, enum setae_format unit, double value, bool is_absolute);
    void (*plain_mark)(const char *name, size_t length);
    uint64_t (*plain_span_begin)(void);
    void (*plain_span_end)(const char *name, size_t length, uint64_t start);
};

extern const struct runtime_calls runtime_calls;

/*
 * Exported by the preload library alone. It initialises that copy, and returns its table. The
 * number changes with the table.
 */
#define PRELOADED_CALLS setae_preloaded_calls_1_
const struct runtime_calls *PRELOADED_CALLS(char *const *arguments);
