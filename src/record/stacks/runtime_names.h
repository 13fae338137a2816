/* Gives threads the names that a language's runtime has for them, where the kernel's fall short. */
#pragma once

#include "code/languages/languages.h"
#include "common/events/task.h"

/* Names go to the sink, which must not call back. */
struct runtime_names *runtime_names_create(struct languages *languages, struct event_sink sink);
void runtime_names_destroy(struct runtime_names *names);

/* Right after a snapshot of the thread has been unwound. */
void runtime_names_look(struct runtime_names *names, const struct thread_info *thread, uint64_t sp);

/* Takes each EVENT_THREAD. */
void runtime_names_follow(struct runtime_names *names, const struct event *event);
