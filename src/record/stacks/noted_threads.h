/*
 * The threads whose timer samples bring script notes. Perf events cannot take those, and would win
 * in the ledger by being more, so their samples of such a thread are dropped.
 */
#pragma once

#include "common/events/task.h"

struct noted_threads *noted_threads_create(void);
void noted_threads_destroy(struct noted_threads *threads);

void noted_threads_add(struct noted_threads *threads, const struct event *sample);
void noted_threads_remove(struct noted_threads *threads, const struct thread_info *thread);

/* Whether samples with notes stand in for this one. */
bool noted_threads_replace(struct noted_threads *threads, const struct event *sample);
