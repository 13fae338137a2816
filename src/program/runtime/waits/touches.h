/*
 * Tells the recorder of what may end another thread's wait, at a bounded rate. Each report is made
 * before the act, so that it cannot arrive after the wait's own.
 */
#pragma once

#include "program/runtime/waits/call.h"

/* The calling thread's record, or NULL if its calls are of no interest now. */
static inline struct thread *calls_reporter(void)
{
    return link_gate_is_open() ? thread_locals.thread : NULL;
}

/* Whether the thread has not reported the like of this key just now. */
static inline bool touch_is_due(struct call_notes *notes, uint64_t key, uint64_t now)
{
    /* All places are searched: two keys that shared one would each be due at every call. */
    __auto_type place = notes->touches;
    for (__auto_type at = place; at < notes->touches + COUNT_OF(notes->touches); at++) {
        if (at->key == key && now - at->ticks < ticks_in(TOUCH_SPACING))
            return false;
        if (at->ticks < place->ticks)
            place = at;
    }
    place->key = key;
    place->ticks = now;
    return true;
}

/* Does nothing for MEDIUM_NONE, and only counts a drop for a thread that has used up its allowance.
 */
void touch_send(struct touch touch);

/* For an act that never waits. */
void touch_report(enum medium medium, uint64_t id);
void touch_report_lock(enum medium medium, const void *lock, bool is_shared);

/* For the end of a task: one's own, another's that is collected, or a question after one. */
void touch_report_end(enum medium medium, uint64_t id, enum touch_role role);
