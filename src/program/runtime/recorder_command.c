#include "program/runtime/recorder_command.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/wire/messages.h"
#include "common/wire/search.h"
#include "program/runtime/environ.h"

static char *if_runnable(const char *path)
{
    return access(path, X_OK) == 0 ? strdup(path) : NULL;
}

static char *find_beside_library(char path[PATH_MAX])
{
    static const char *const directories[] = {"../bin", SETAE_BINDIR_FROM_LIBDIR};
    Dl_info library;
    char *home = dladdr(directories, &library) ? realpath(library.dli_fname, NULL) : NULL;
    char *found = NULL;
    for (size_t i = 0; home && !found && i < sizeof directories / sizeof *directories; i++) {
        int length = strrchr(home, '/') - home;
        snprintf(path, PATH_MAX, "%.*s/%s/setae", length, home, directories[i]);
        found = if_runnable(path);
    }
    free(home);
    return found;
}

static char *find_program(const char *given)
{
    given = given ? given : environ_get("SETAE_RECORDER");
    if (given)
        return if_runnable(given);
    /* A privileged program runs only what it names itself. */
    char *path = getauxval(AT_SECURE) ? NULL : malloc(PATH_MAX);
    if (!path)
        return NULL;
    char *found = find_beside_library(path);
    if (!found && program_search("setae", environ_get("PATH"), path) == path)
        found = strdup(path);
#ifdef SETAE_BUILT_PROGRAM
    /* The static library has no place of its own to look beside. */
    found = found ? found : if_runnable(SETAE_INSTALLED_PROGRAM);
    /* On another machine, anyone might be able to put a file where the build tree was. */
    struct stat built;
    if (!found && stat(SETAE_BUILT_PROGRAM, &built) == 0 &&
        (built.st_uid == 0 || built.st_uid == geteuid()))
        found = if_runnable(SETAE_BUILT_PROGRAM);
#endif
    free(path);
    return found;
}

static __attribute__((format(printf, 2, 3))) void add(struct recorder_command *command,
                                                      const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *argument;
    if (vasprintf(&argument, format, values) < 0)
        command->is_incomplete = true;
    else
        command->arguments[command->count++] = argument;
    va_end(values);
}

static void add_text(struct recorder_command *command, const char *variable, const char *text)
{
    if (text)
        add(command, "SETAE_%s=%s", variable, text);
}

static void add_number(struct recorder_command *command, const char *variable, uint64_t number,
                       const char *unit)
{
    if (number)
        add(command, "SETAE_%s=%" PRIu64 "%s", variable, number, unit);
}

int recorder_command_init(struct recorder_command *command, const struct setae_options *options)
{
    *command = (struct recorder_command){{find_program(options->recorder)}, .count = 1};
    if (!command->arguments[0])
        return -ENOENT;
    add(command, KEEPER_COMMAND);
    add(command, "%d", getpid());
    add_text(command, "SHUTDOWN", options->output);
    add_number(command, "INTERVAL", options->interval, "ns");
    add_number(command, "BUFFER", options->buffer_size, "");
    add_number(command, "DURATION", options->duration, "ns");
    add_text(command, "THREADS", options->threads);
    add_text(command, "FEATURES", options->features);
    add_text(command, "ENGINE", options->engine);
    add_text(command, "FORMAT", options->format);

    char *const *environment = getauxval(AT_SECURE) ? NULL : environ;
    struct environment_change change = {.removes_session = true, .removes_preload = true};
    command->environment = malloc(environment_room(environment, &change) * sizeof(char *));
    if (!command->environment || command->is_incomplete)
        return -ENOMEM;
    environment_apply(environment, &change, command->environment);
    return 0;
}

void recorder_command_deinit(struct recorder_command *command)
{
    for (unsigned i = 0; i < command->count; i++)
        free(command->arguments[i]);
    free(command->environment);
}
