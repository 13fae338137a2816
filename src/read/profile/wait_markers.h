/* A long wait as the marker that the viewer, the page and a trace show for it. */
#pragma once

#include "read/profile/wakes.h"

#define WAIT_SCHEMA "Wait"
#define WAIT_MARKER (PROFILE_NONE - 6)

enum wait_field {
    WAIT_FIELD_KIND,
    WAIT_FIELD_CALL,
    WAIT_FIELD_OBJECT,
    WAIT_FIELD_SYMBOL,
    WAIT_FIELD_HOLDER,
    WAIT_FIELD_PEER,
    WAIT_FIELD_WAKER,
    WAIT_FIELD_CAUSE,
    WAIT_FIELD_EVIDENCE,
    WAIT_FIELD_COUNT,
};

/* It has those fields, and then the flow that joins the wait to its waker. */
extern const struct fixed_schema wait_schema;

bool wake_has_marker(const struct profile_wake *wake);
/* Appends markers of the schema WAIT_MARKER, whose first_value is the row of their wait. */
void add_wait_markers(const struct profile_thread *thread, Column *markers);
/* A copy of the thread's own markers, followed by those. */
Column *thread_shown_markers(const struct profile_thread *thread);
/* Newly allocated; NULL if it is unknown. */
char *wake_field_text(const struct profile *profile, const struct profile_wake *wake,
                      enum wait_field field);
