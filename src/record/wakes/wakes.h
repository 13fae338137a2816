/*
 * The stage that finds who ended each long call: the thread that last touched its object before it
 * woke. Where no such touch is known, the waker stays unknown.
 */
#pragma once

#include "common/events/task.h"

/* Unless `reads_processes`, memory is never taken for shared between processes. */
struct wakes *wakes_create(bool reads_processes, struct event_sink next);
void wakes_destroy(struct wakes *wakes);
void wakes_accept(void *wakes, const struct event *event);
