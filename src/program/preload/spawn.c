/* The calls that start a program in a new process. */
#include <fcntl.h>
#include <string.h>

#include "program/preload/hooks.h"
#include "program/preload/musl_stdio.h"
#include "program/preload/new_image.h"
#include "program/runtime/caller.h"
#include "program/runtime/process.h"
#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/sampler.h"

#define SHELL "/bin/sh"
/* The kernel's limit on one argument. */
#define MAX_COMMAND_SIZE (128u << 10)

static PASSES_ON int spawn(__typeof__(posix_spawn) *original, bool searches, pid_t *pid,
                           const char *path, const posix_spawn_file_actions_t *actions,
                           const posix_spawnattr_t *attributes, char *const arguments[],
                           char *const given_environment[])
{
    struct new_image plan;
    new_image_plan(&plan, AT_FDCWD, path, searches, given_environment);
    char *room[new_image_stack_room(&plan)];
    char *const *environment = new_image_environment(&plan, room);
    struct record_start start = {
        .birth_ticks = link_ticks(),
        .parent_tid = thread_locals.thread ? thread_locals.thread->tid : 0,
    };
    pid_t child;
    uint64_t exposed = sampler_expose();
    int result = original(&child, path, actions, attributes, arguments, environment);
    sampler_conceal(exposed);
    if (result != 0)
        return result;
    if (pid)
        *pid = child;
    report_start(RECORD_CHILD_START, child, &start);
    report_image(
        RECORD_CHILD_ATTEMPT, child,
        &(struct image_facts){path, arguments, plan.path, plan.obstacle, start.birth_ticks});
    return 0;
}

int hook_posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                     const posix_spawnattr_t *attributes, char *const arguments[],
                     char *const environment[])
{
    return spawn(ORIGINAL(posix_spawn), false, pid, path, actions, attributes, arguments,
                 environment);
}

int hook_posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                      const posix_spawnattr_t *attributes, char *const arguments[],
                      char *const environment[])
{
    return spawn(ORIGINAL(posix_spawnp), true, pid, name, actions, attributes, arguments,
                 environment);
}

/* At most this many bytes for each of the text's. */
#define QUOTED_SIZE 4

static char *put_quoted(char *at, const char *text)
{
    *at++ = '\'';
    for (; *text; text++)
        at = *text == '\'' ? stpcpy(at, "'\\''") : mempcpy(at, text, 1);
    return stpcpy(at, "'");
}

/*
 * system() and popen() take no environment, and the process's own cannot be changed under other
 * threads. So if it lacks the runtime, a first shell adds it and becomes the shell that was meant.
 */
static __attribute__((noinline)) const char *wrap_command(const char *command)
{
    KEEP_ERRNO;
    if (!process_has_session() || !may_call_kernel() || !text_is_readable(command))
        return command;
    struct new_image plan;
    new_image_plan(&plan, AT_FDCWD, SHELL, false, environ);
    const char *preload = plan.room ? plan.change.preload : NULL;
    char *start = preload ? thread_scratch(sizeof plan.session_entry + SMALL_PAGE +
                                           QUOTED_SIZE * (strlen(preload) + strlen(command)))
                          : NULL;
    if (!start)
        return command;
    char *at = start;
    if (plan.change.session_entry)
        at = stpcpy(stpcpy(stpcpy(at, "export "), plan.change.session_entry), "; ");
    if (!environment_has_preload(environ))
        at = stpcpy(
            put_quoted(stpcpy(at, "export LD_PRELOAD=\"${LD_PRELOAD:+$LD_PRELOAD:}\""), preload),
            "; ");
    at = stpcpy(put_quoted(stpcpy(at, "exec " SHELL " -c "), command), " sh");
    return at - start < MAX_COMMAND_SIZE ? start : command;
}

int hook_system(const char *command)
{
    command = wrap_command(command);
    uint64_t exposed = sampler_expose();
    int status = ORIGINAL(system)(command);
    sampler_conceal(exposed);
    return status;
}

FILE *hook_popen(const char *command, const char *mode)
{
    command = wrap_command(command);
    uint64_t exposed = sampler_expose();
    FILE *stream = ORIGINAL(popen)(command, mode);
    sampler_conceal(exposed);
    return musl_stdio_adopt(stream);
}
