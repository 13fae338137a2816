#include "read/profile/wait_markers.h"

#include <inttypes.h>

#include "read/profile/wording.h"

#define SHORTEST_MARKED_MS 20

const struct fixed_schema wait_schema = {WAIT_SCHEMA,
                                         "{marker.data.call} {marker.data.object}",
                                         DISPLAY_CHART | DISPLAY_TABLE,
                                         {{"kind", "Kind", "string"},
                                          {"call", "System call", "string"},
                                          {"object", "Waiting for", "sanitized-string"},
                                          {"symbol", "Its symbol", "string"},
                                          {"holder", "Held at first by", "string"},
                                          {"peer", "At the other end", "string"},
                                          {"setaeWakeWaker", "Woken by", "string"},
                                          {"setaeWakeCause", "Ended by", "string"},
                                          {"setaeWakeEvidence", "Evidence", "string"},
                                          {"setaeWakeFlow", "Wake-up", "terminating-flow-id"}}};

bool wake_has_marker(const struct profile_wake *wake)
{
    return wake->end - wake->start >= SHORTEST_MARKED_MS && !wake->is_brief;
}

void add_wait_markers(const struct profile_thread *thread, Column *markers)
{
    FOR_EACH_WAKE(wake, thread) {
        struct profile_marker marker = {wake->request == REQUEST_DISK ? "Disk wait" : "Wait",
                                        wake->start,
                                        wake->end,
                                        WAIT_MARKER,
                                        PROFILE_NONE,
                                        wake - thread_wake_at(thread, 0),
                                        .phase = PHASE_INTERVAL};
        if (wake_has_marker(wake))
            column_append(markers, &marker);
    }
}

Column *thread_shown_markers(const struct profile_thread *thread)
{
    Column *markers = column_of(struct profile_marker);
    column_extend(markers, thread->markers->data, thread->markers->len);
    add_wait_markers(thread, markers);
    return markers;
}

char *wake_field_text(const struct profile *profile, const struct profile_wake *wake,
                      enum wait_field field)
{
    bool is_lock = object_is_lock(wake->subject);
    switch (field) {
    case WAIT_FIELD_KIND:
        return g_strdup(wake->request == REQUEST_DISK ? "disk" : is_lock ? "lock" : "sleep");
    case WAIT_FIELD_CALL:
        return g_strdup(wake->call);
    case WAIT_FIELD_OBJECT:
        return wake->address ? g_strdup_printf("%s 0x%" PRIx64, object_kind_names[wake->subject],
                                               wake->address)
                             : g_strdup(wake->object);
    case WAIT_FIELD_SYMBOL:
        return g_strdup(wake->symbol);
    case WAIT_FIELD_HOLDER:
        return wake->has_peer && is_lock ? thread_title(profile, wake->peer) : NULL;
    case WAIT_FIELD_PEER:
        return wake->has_peer && !is_lock ? thread_title(profile, wake->peer) : NULL;
    case WAIT_FIELD_WAKER:
        if (wake->waker == PROFILE_NONE)
            return NULL;
        return g_strdup_printf("%s (%d)", profile_thread_at(profile, wake->waker)->name ?: "",
                               wake->waker_tid);
    case WAIT_FIELD_CAUSE:
        return wake->kind ? g_strdup(wake_kind_name(wake->kind)) : NULL;
    default:
        return wake->evidence ? g_strdup(wake_evidence_names[wake->evidence]) : NULL;
    }
}
