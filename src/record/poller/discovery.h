/* Finds the threads and children in /proc that no record has announced. */
#pragma once

#include "common/events/event.h"
#include "common/proc/proc.h"

struct id_reading {
    int32_t last_id; /* the latest that the kernel had given out; 0 if it was not read */
    uint64_t time;
};

struct discovery {
    struct event_sink sink;
    GHashTable *threads, *processes; /* keyed by the ids that are known */
    int32_t helpers[3];              /* the recorder's own processes; 0 for none */
    const int32_t *saver;            /* where the caller keeps the pid of its own child */
    int32_t adopter;                 /* its children belong to the recording; 0 for none */
    uint64_t begun;                  /* the recording's start */
    bool wants_scan;
    uint64_t scanned_at;
    struct kept_file load_average;
    struct id_reading older, newer;
};

void discovery_init(struct discovery *discovery, GHashTable *threads, GHashTable *processes,
                    const struct event_sink *sink);
void discovery_deinit(struct discovery *discovery);

/* Call it just before the recording's first task is made or found. */
void discovery_begin(struct discovery *discovery, uint64_t now);

/* Emits EVENT_THREAD_START for what it finds. Without `is_needed`, only after wants_scan is set. */
void discovery_poll(struct discovery *discovery, uint64_t now, bool is_needed);

/*
 * Emits EVENT_THREAD_START, parents first, for each unknown thread of `root` (if not 0), of the
 * known processes and of their descendants. Those older than the recording start with it.
 */
void discovery_scan(struct discovery *discovery, int32_t root, const struct event_sink *sink);
