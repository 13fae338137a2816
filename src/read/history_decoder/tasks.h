/* Processes and threads: the last word on each, and which are in the profile. */
#pragma once

#include "read/history_decoder/past.h"

void tasks_survey_process(struct past *past, const struct entry_process *entry);
void tasks_survey_thread(struct past *past, const struct entry_thread *entry);
void tasks_survey_birth(struct past *past, const struct entry_birth *entry);

/* Adds the tasks that overlap the profile and match `patterns`, which may be NULL. */
void tasks_add_to_profile(struct past *past, const char *patterns);

void past_process_destroy(void *process);
void past_thread_destroy(struct past_thread *thread);

/* NULL if it is not known. */
const struct event_priority *past_thread_priority(const struct past_thread *thread, uint64_t time);
const char *policy_name(int policy);
