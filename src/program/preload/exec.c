/* The exec family. libc's own members call each other directly, so each needs a hook. */
#include <fcntl.h>
#include <stdarg.h>

#include "program/preload/hooks.h"
#include "program/preload/new_image.h"
#include "program/runtime/caller.h"
#include "program/runtime/safe/facts.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/sampler.h"

enum exec_kind {
    EXEC_PATH,
    EXEC_SEARCH,
    EXEC_DESCRIPTOR,
    EXEC_AT,
};

struct exec_call {
    enum exec_kind kind;
    const char *path;
    char *const *arguments, *const *environment;
    int directory, flags;
};

/* The child of vfork has no link of its own, and writes to its parent's. */
static void report_vfork_child(int32_t pid)
{
    struct record_start start = {
        .age = thread_run_time(0),
        .parent_tid = thread_locals.thread ? thread_locals.thread->tid : 0,
    };
    start.birth_ticks = link_ticks();
    report_start(RECORD_CHILD_START, pid, &start);
}

/* Returns the pid under which the attempt was reported, or 0. */
static int32_t announce(const struct exec_call *call, const struct new_image *plan)
{
    int32_t pid = !link_current() || !may_call_kernel() ? 0 : SYSTEM_CALL(getpid);
    if (!pid || plan->will_fail || !texts_are_readable(call->arguments))
        return 0;
    SHIELDED;
    if (pid != link_pid())
        report_vfork_child(pid);
    const char *name = *call->path || !call->arguments ? call->path : call->arguments[0];
    report_image(
        pid == link_pid() ? RECORD_EXEC_ATTEMPT : RECORD_CHILD_ATTEMPT, pid,
        &(struct image_facts){name, call->arguments, plan->path, plan->obstacle, link_ticks()});
    return pid;
}

static PASSES_ON int call_original(const struct exec_call *call, char *const *environment)
{
    switch (call->kind) {
    case EXEC_PATH:
        return ORIGINAL(execve)(call->path, call->arguments, environment);
    case EXEC_SEARCH:
        return ORIGINAL(execvpe)(call->path, call->arguments, environment);
    case EXEC_DESCRIPTOR:
        return ORIGINAL(fexecve)(call->directory, call->arguments, environment);
    default: /* an old libc has no function for it */
        return ORIGINAL(syscall)(SYS_execveat, call->directory, call->path, call->arguments,
                                 environment, call->flags);
    }
}

static PASSES_ON int exec(const struct exec_call *call)
{
    struct new_image plan;
    new_image_plan(&plan, call->kind >= EXEC_DESCRIPTOR ? call->directory : AT_FDCWD, call->path,
                   call->kind == EXEC_SEARCH, call->environment);
    char *room[new_image_stack_room(&plan)];
    char *const *environment = new_image_environment(&plan, room);
    int32_t announced = announce(call, &plan);
    uint64_t exposed = sampler_expose();

    int result = call_original(call, environment);

    KEEP_ERRNO;
    sampler_conceal(exposed);
    if (announced)
        report_value(RECORD_EXEC_FAILURE, announced, 0);
    return result;
}

int hook_execve(const char *path, char *const arguments[], char *const environment[])
{
    return exec(&(struct exec_call){EXEC_PATH, path, arguments, environment});
}

int hook_execv(const char *path, char *const arguments[])
{
    return exec(&(struct exec_call){EXEC_PATH, path, arguments, environ});
}

int hook_execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return exec(&(struct exec_call){EXEC_SEARCH, name, arguments, environment});
}

int hook_execvp(const char *name, char *const arguments[])
{
    return exec(&(struct exec_call){EXEC_SEARCH, name, arguments, environ});
}

int hook_fexecve(int file, char *const arguments[], char *const environment[])
{
    return exec(&(struct exec_call){EXEC_DESCRIPTOR, "", arguments, environment, file});
}

int hook_execveat(int directory, const char *path, char *const arguments[],
                  char *const environment[], int flags)
{
    return exec(&(struct exec_call){EXEC_AT, path, arguments, environment, directory, flags});
}

static PASSES_ON int exec_list(enum exec_kind kind, const char *path, const char *first,
                               va_list rest, bool ends_in_environment)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *argument = first; argument; argument = va_arg(counted, char *))
        count++;
    va_end(counted);

    char *arguments[count];
    for (size_t i = 0; i < count; i++)
        arguments[i] = i == 0 ? (char *)first : va_arg(rest, char *);
    char *const *environment = ends_in_environment ? va_arg(rest, char *const *) : environ;
    return exec(&(struct exec_call){kind, path, arguments, environment});
}

#define DEFINE_LIST_HOOK(name, kind, ends_in_environment)                     \
    int hook_##name(const char *path, const char *first, ...)                 \
    {                                                                         \
        va_list rest;                                                         \
        va_start(rest, first);                                                \
        int result = exec_list(kind, path, first, rest, ends_in_environment); \
        va_end(rest);                                                         \
        return result;                                                        \
    }

DEFINE_LIST_HOOK(execl, EXEC_PATH, false)
DEFINE_LIST_HOOK(execle, EXEC_PATH, true)
DEFINE_LIST_HOOK(execlp, EXEC_SEARCH, false)
