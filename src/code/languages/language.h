/* What a language gives, and what it is given. Whatever it reads from a process is untrusted. */
#pragma once

#include "code/languages/standard_library.h"
#include "code/unwind/guide.h"

/* One language's runtime in one process. */
struct script_runtime {
    const struct language *language;
    struct script_commons *commons;
    int32_t pid;
    struct code_mapping code; /* the first that was seen of its binary, which may since have gone */
    /* Of the snapshot that is being unwound. */
    int32_t tid;
    bool is_sample;
    void *state;
};

/* The members after `close` may be NULL. */
struct language {
    const char *symbol; /* exported by the runtime's binary, and by no other */
    const struct standard_library *library;
    /* Returns the state; or NULL, after a notice, if this build is not understood. */
    void *(*open)(const struct script_runtime *runtime);
    void (*close)(void *state);

    /* The state for a child of fork(). Without this, a child has no runtime. */
    void *(*inherit)(const void *state);
    void (*forget_thread)(void *state, int32_t tid);

    /* What a sleeping thread keeps outside its stack. Returns the size. */
    enum notes_kind notes_kind;
    size_t (*take_notes)(const struct script_runtime *runtime, int32_t tid,
                         const struct snapshot *snapshot, uint8_t *notes, size_t room);
    /* Its own name for the thread whose stack holds `sp`, newly allocated; or NULL. */
    char *(*thread_name)(const struct script_runtime *runtime, uint64_t sp);
    /* As in struct unwind_guide. */
    void (*prepare)(struct script_runtime *runtime, struct walk *walk);
    void (*add_frames)(const struct script_runtime *runtime, struct added_frames *added);
};

extern const struct language python_language, hotspot_language, node_language;
extern const struct standard_library python_library, hotspot_library, node_library;

/* By enum script_language. */
extern const struct language *const language_table[LANGUAGE_COUNT];
