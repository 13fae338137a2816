/* Finds the runtimes of other languages in this process, and does what each needs done inside. */
#pragma once

#include <stdint.h>

/* For a process that has just joined a recording. */
void languages_join(void);

/* This code may be a runtime's that is starting. */
void languages_notice_caller(uintptr_t code);
/* The program is about to start a thread. */
void languages_prepare_thread(void);
