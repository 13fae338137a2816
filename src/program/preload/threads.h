/* New threads, their names, and waiting for their ends. */
#pragma once

#include "program/preload/hooks.h"

/* The hooks, for any libc's function. */
PASSES_ON int threads_start(__typeof__(&pthread_create) create, pthread_t *handle,
                            const pthread_attr_t *attributes, void *(*routine)(void *),
                            void *argument);
PASSES_ON int threads_start_c11(__typeof__(&thrd_create) create, thrd_t *handle,
                                thrd_start_t routine, void *argument);
