/* Processes and threads: which are in the profile, and their Exec, Exit and Priority markers. */
#pragma once

#include "read/replay/state.h"

void tasks_survey_process(struct replay *replay, const struct entry_process *entry);
void tasks_survey_thread(struct replay *replay, const struct entry_thread *entry);

/* Adds the tasks that overlap the profile and match `patterns`, which may be NULL. */
void tasks_add_to_profile(struct replay *replay, const char *patterns);

void past_process_destroy(void *process);
void past_thread_destroy(void *thread);
void course_destroy(struct course *course);

/* NULL if it is not known. */
const struct event_priority *past_thread_priority(const struct past_thread *thread, uint64_t time);
const char *policy_name(int policy);

/* "encoder (4310)", or "worker (4312, in encoder)". Newly allocated. */
char *past_thread_title(const struct past_thread *thread);
