/*
 * Gets the runtime into a program that is about to be run. Its file is never opened here: the
 * preload library is harmless to any program, and the recorder finds out why one has not joined.
 */
#pragma once

#include <limits.h>

#include "common/wire/environment.h"
#include "common/wire/obstacle.h"
#include "common/wire/session.h"

struct new_image {
    bool will_fail;
    enum obstacle obstacle; /* if one is known */
    const char *path;       /* absolute, or NULL if that is unknown */
    struct environment_change change;
    char *const *environment;
    size_t room; /* in pointers; 0 if the environment can stay as it is */
    char session_entry[sizeof HIDDEN_SESSION_VARIABLE + SESSION_TEXT_SIZE];
    char path_room[PATH_MAX];
};

/* Safe in the child of vfork. An empty path means `directory` itself. */
void new_image_plan(struct new_image *plan, int directory, const char *path, bool searches,
                    char *const *environment);

/* Larger environments are copied to the thread's scratch memory rather than to the stack. */
#define NEW_IMAGE_STACK_ROOM 1024

static inline size_t new_image_stack_room(const struct new_image *plan)
{
    return plan->room && plan->room <= NEW_IMAGE_STACK_ROOM ? plan->room : 1;
}

/* The environment to pass. `stack_room` has new_image_stack_room() elements. */
char *const *new_image_environment(const struct new_image *plan, char **stack_room);
