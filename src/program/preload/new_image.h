/* Gets the runtime into a program that is about to be run, or finds out why that cannot be. */
#pragma once

#include "common/wire/environment.h"

struct new_image {
    struct image image;
    struct environment_change change;
    char *const *environment;
    size_t room; /* in pointers; 0 if the environment can stay as it is */
};

/* Nothing here allocates or writes to shared state, so it is safe in the child of vfork. */
void new_image_plan(struct new_image *plan, int directory, const char *path, bool searches,
                    char *const *environment);

/* Larger environments are copied to a mapping of their own rather than to the stack. */
#define NEW_IMAGE_STACK_ROOM 1024

static inline size_t new_image_stack_room(const struct new_image *plan)
{
    return plan->room && plan->room <= NEW_IMAGE_STACK_ROOM ? plan->room : 1;
}

/* The environment to pass. `stack_room` has new_image_stack_room() elements. */
char *const *new_image_environment(const struct new_image *plan, char **stack_room);
void new_image_release(const struct new_image *plan, char *const *environment);
