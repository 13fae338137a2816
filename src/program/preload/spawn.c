/* The calls that start a program in a new process. */
#include <fcntl.h>

#include "program/preload/hooks.h"
#include "program/preload/new_image.h"
#include "program/runtime/caller.h"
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
    new_image_release(&plan, environment);
    if (result != 0)
        return result;
    if (pid)
        *pid = child;
    report_start(RECORD_CHILD_START, child, &start);
    if (plan.image.obstacle)
        report_image(RECORD_CHILD_IMAGE, child, path, arguments, plan.image.obstacle);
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

static void write_quoted(FILE *out, const char *text)
{
    fputc('\'', out);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fputc(*text, out);
    }
    fputc('\'', out);
}

/*
 * system() and popen() take no environment, and the process's own cannot be changed under other
 * threads. So if it lacks the runtime, a first shell adds it and becomes the shell that was meant.
 * Returns NULL if the command can run as it is.
 */
static char *wrap_command(const char *command)
{
    KEEP_ERRNO;
    if (!text_is_readable(command))
        return NULL;
    struct new_image plan;
    new_image_plan(&plan, AT_FDCWD, SHELL, false, environ);
    char *wrapped = NULL;
    size_t size = 0;
    FILE *out = plan.room && plan.change.preload ? open_memstream(&wrapped, &size) : NULL;
    if (!out)
        return NULL;
    if (plan.change.session_entry)
        fprintf(out, "export %s; ", plan.change.session_entry);
    fputs("export LD_PRELOAD=\"${LD_PRELOAD:+$LD_PRELOAD:}\"", out);
    write_quoted(out, plan.change.preload);
    fputs("; exec " SHELL " -c ", out);
    write_quoted(out, command);
    fputs(" sh", out);
    if (fclose(out) == 0 && size < MAX_COMMAND_SIZE)
        return wrapped;
    free(wrapped);
    return NULL;
}

int hook_system(const char *command)
{
    char *wrapped = wrap_command(command);
    uint64_t exposed = sampler_expose();
    int status = ORIGINAL(system)(wrapped ? wrapped : command);
    KEEP_ERRNO;
    sampler_conceal(exposed);
    free(wrapped);
    return status;
}

FILE *hook_popen(const char *command, const char *mode)
{
    char *wrapped = wrap_command(command);
    uint64_t exposed = sampler_expose();
    FILE *stream = ORIGINAL(popen)(wrapped ? wrapped : command, mode);
    KEEP_ERRNO;
    sampler_conceal(exposed);
    free(wrapped);
    return stream;
}
