/* Finds the runtimes of other languages in this process, and does what each needs done inside. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For a process that has just joined a recording. `arguments` is NULL if main() may have begun. */
void languages_join(char *const *arguments);

/* This code may be a runtime's that is starting. Returns whether script notes begin now. */
bool languages_notice_caller(uintptr_t code);

/* Whether this process is to be sampled by timers. */
bool languages_allow_timers(void);
