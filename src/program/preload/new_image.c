#include "program/preload/new_image.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "program/runtime/caller.h"
#include "program/runtime/process.h"
#include "program/runtime/safe/memory.h"

static __attribute__((noinline)) struct image inspect_on_path(const char *name)
{
    char buffer[PATH_MAX];
    return image_inspect(AT_FDCWD, image_search(name, environment_get(environ, "PATH"), buffer));
}

static bool changes_anything(const struct new_image *plan)
{
    const struct environment_change *change = &plan->change;
    bool has_preload = environment_has_preload(plan->environment);
    return change->session_entry || change->removes_session || change->relaxes_asan ||
           (change->preload && !has_preload) || (change->removes_preload && has_preload);
}

void new_image_plan(struct new_image *plan, int directory, const char *path, bool searches,
                    char *const *environment)
{
    KEEP_ERRNO;
    *plan = (struct new_image){.environment = environment};
    const char *preload = process_preload_path();
    if (!preload || !text_is_readable(path) || !texts_are_readable(environment))
        return;
    const char *session = environment_get(environment, SESSION_VARIABLE);
    const char *own_session = process_hidden_session();
    if (!own_session && !environment_has_preload(environment))
        return;

    if (!is_filtered)
        plan->image = searches ? inspect_on_path(path) : image_inspect(directory, path);
    else
        plan->image = (struct image){.is_runnable = true, .obstacle = OBSTACLE_SECCOMP};
    /* After a change of user or root, the loader would complain of it on stderr. */
    if (!plan->image.obstacle && SYSTEM_CALL(faccessat, AT_FDCWD, preload, R_OK) < 0)
        plan->image.obstacle = OBSTACLE_NO_PRELOAD;
    environment_plan_preload(&plan->change, &plan->image, preload);
    plan->change.removes_session = plan->image.obstacle == OBSTACLE_SECCOMP;

    /* What the program took out of the environment, the new image takes out again. */
    bool was_scrubbed = !session || !environment_has_preload(environment);
    if (was_scrubbed && (plan->image.obstacle || !own_session))
        plan->change.preload = NULL;
    else if (!session)
        plan->change.session_entry = own_session;
    if (changes_anything(plan))
        plan->room = environment_room(environment, &plan->change);
}

char *const *new_image_environment(const struct new_image *plan, char **stack_room)
{
    char **room = plan->room > NEW_IMAGE_STACK_ROOM ? memory_map(NULL, plan->room * sizeof *room)
                                                    : stack_room;
    return plan->room && room ? environment_apply(plan->environment, &plan->change, room)
                              : plan->environment;
}

void new_image_release(const struct new_image *plan, char *const *environment)
{
    if (plan->room > NEW_IMAGE_STACK_ROOM && environment != plan->environment)
        SYSTEM_CALL(munmap, environment, plan->room * sizeof *environment);
}
