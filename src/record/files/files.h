/* The stage that sums up each thread's use of each file, from one settling to the next. */
#pragma once

#include "common/events/event.h"

struct files *files_create(struct event_sink next);
void files_destroy(struct files *files);
void files_accept(void *files, const struct event *event);
