/*
 * The stage that matches touches with the calls that waited for them, and with the reads that did
 * not have to. It goes by object and order alone: read/profile_builder/wakes.c weighs its findings
 * against the sleep's real end and the ends of tasks, and decides who woke whom.
 */
#pragma once

#include "common/events/task.h"

/* Unless `reads_processes`, memory is never taken for shared between processes. */
struct wakes *wakes_create(bool reads_processes, struct event_sink next);
void wakes_destroy(struct wakes *wakes);
void wakes_accept(void *wakes, const struct event *event);
