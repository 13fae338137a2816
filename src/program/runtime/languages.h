/* Finds the runtimes of other languages in this process, and does what each needs done inside. */
#pragma once

#include <stdbool.h>

/* For a process that has just joined a recording. */
void languages_join(void);

/* Whether this process is to be sampled by timers. */
bool languages_allow_timers(void);
