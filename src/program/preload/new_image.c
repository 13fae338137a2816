#include "program/preload/new_image.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/wire/digits.h"
#include "common/wire/search.h"
#include "program/runtime/caller.h"
#include "program/runtime/errands.h"
#include "program/runtime/process.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/threads.h"

/* `path` may lie in `room`. */
static const char *make_absolute(int directory, const char *path, char room[PATH_MAX])
{
    if (*path == '/')
        return path;
    size_t size = strlen(path) + 1;
    if (size + 2 >= PATH_MAX)
        return NULL;
    const char *rest = memmove(room + PATH_MAX - size, path, size);
    char link[48];
    put_number(put_text(link, "/proc/thread-self/fd/"), (unsigned)directory, 10);
    long length = directory == AT_FDCWD
                      ? SYSTEM_CALL(getcwd, room, PATH_MAX - size - 1) - 1
                      : SYSTEM_CALL(readlinkat, AT_FDCWD, link, room, PATH_MAX - size - 1);
    if (length <= 0)
        return NULL;
    memmove(put_text(room + length, *rest ? "/" : ""), rest, size);
    return room;
}

static void locate(struct new_image *plan, int directory, const char *path, bool searches)
{
    if (searches && !is_filtered)
        path = program_search(path, environment_get(environ, "PATH"), plan->path_room);
    if (searches && !strchr(path, '/'))
        return;
    plan->path = make_absolute(directory, path, plan->path_room);
}

static enum obstacle find_obstacle(const struct new_image *plan, bool was_scrubbed)
{
    if (is_sandboxed)
        return OBSTACLE_SECCOMP;
    /* After a change of user or root, the loader would complain of it on stderr. */
    bool is_as_at_first = link_current() && membership.is_common && process_has_session() &&
                          SYSTEM_CALL(geteuid) == membership.session.uid;
    if (!is_as_at_first && SYSTEM_CALL(faccessat, AT_FDCWD, process_preload_path(), R_OK) < 0)
        return OBSTACLE_NO_PRELOAD;
    /* Only a program that the runtime enters can take the variables out again. */
    uint64_t answers[2] = {WIRE_UNKNOWN};
    if (was_scrubbed && plan->path)
        errand_run(ERRAND_OBSTACLE, plan->path, answers);
    return answers[0] < OBSTACLE_COUNT ? answers[0] : OBSTACLE_NONE;
}

static bool is_own_session(const char *text)
{
    struct session session;
    return session_parse(text, &session) &&
           session.recorder.nonce == membership.session.recorder.nonce;
}

/* Where the new image cannot count its filters, it has our word that they are harmless. */
static uint32_t vouch(const char *path)
{
    return SYSTEM_CALL(faccessat, AT_FDCWD, "/proc/version", F_OK) < 0 ? program_digest(path) : 0;
}

static void plan_environment(struct new_image *plan, const char *path)
{
    const char *session = environment_get(plan->environment, SESSION_VARIABLE);
    bool has_preload = environment_has_preload(plan->environment);
    if (!process_has_session() && !has_preload)
        return;
    struct environment_change *change = &plan->change;
    plan->obstacle = find_obstacle(plan, !has_preload);
    change->removes_session = plan->obstacle == OBSTACLE_SECCOMP;
    change->removes_preload = plan->obstacle && has_preload;
    if (!plan->obstacle && process_has_session()) {
        change->preload = process_preload_path();
        /* What the program took out of the environment, the new image takes out again. */
        struct session passed = membership.session;
        passed.vouched_for = vouch(path);
        if (!session || ((passed.mild_filters || passed.vouched_for) && is_own_session(session))) {
            session_format(&passed,
                           put_text(plan->session_entry,
                                    session ? SESSION_VARIABLE "=" : HIDDEN_SESSION_VARIABLE "="));
            change->session_entry = plan->session_entry;
        }
    }
    if (change->session_entry || change->removes_session || change->removes_preload ||
        (change->preload && !has_preload))
        plan->room = environment_room(plan->environment, change);
}

void new_image_plan(struct new_image *plan, int directory, const char *path, bool searches,
                    char *const *environment)
{
    KEEP_ERRNO;
    /* The rooms are left alone, since each page of a new child's stack has its price. */
    memset(plan, 0, offsetof(struct new_image, session_entry));
    plan->environment = environment;
    if (!may_call_kernel() && !is_sandboxed)
        return;
    plan->will_fail = !text_is_readable(path) || !texts_are_readable(environment);
    if (plan->will_fail)
        return;
    if (link_current())
        locate(plan, directory, path, searches);
    if (process_preload_path())
        plan_environment(plan, path);
}

char *const *new_image_environment(const struct new_image *plan, char **stack_room)
{
    char **room =
        plan->room > NEW_IMAGE_STACK_ROOM ? thread_scratch(plan->room * sizeof *room) : stack_room;
    return plan->room && room ? environment_apply(plan->environment, &plan->change, room)
                              : plan->environment;
}
