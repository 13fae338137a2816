/* The births and ends of threads. */
#pragma once

#include "program/runtime/safe/threads.h"

/* `arguments` is the list that the kernel made, or NULL. */
void thread_life_init(char *const *arguments);

/* The caller's record, made and armed if need be. NULL if it cannot have one. */
struct thread *thread_self(void);

/* In the creator: a record for thread_run(), or NULL if the thread is to be left alone. */
struct thread *thread_prepare(const pthread_attr_t *attributes, void *(*routine)(void *),
                              void *argument);

/* The new thread's start routine. It leaves no frame of its own. */
void *thread_run(void *prepared);

/* Whether the caller is known to be the only thread. */
bool thread_life_is_alone(void);

/* Makes records for the threads that were there before us. Like status_read(), not for a hook. */
void thread_life_find_existing(void);

/* For a thread that we did not see start. It may allocate. */
void thread_learn_stack(struct thread *thread);

/* The calling thread's name and totals, as it or its process ends. */
void thread_report_last_state(const struct thread *thread);
/* The totals of another thread, as its process ends. */
void thread_report_other(const struct thread *thread);
