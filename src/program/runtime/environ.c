#include "program/runtime/environ.h"

#include <sys/auxv.h>
#include <unistd.h>

#include "program/runtime/safe/memory.h"
#include "program/runtime/thread_life.h"

const char *environ_get(const char *name)
{
    const char *value = getauxval(AT_SECURE) ? NULL : environment_get(environ, name);
    return value && *value ? value : NULL;
}

void environ_change(const struct environment_change *change)
{
    char **room = memory_map(NULL, environment_room(environ, change) * sizeof *room);
    if (!room)
        return;
    size_t count = environment_count(environment_apply(environ, change, room));
    /* In place where it fits, because main() is handed the old array. */
    if (thread_life_is_alone() && environ && count <= environment_count(environ))
        cpu_copy(environ, room, (count + 1) * sizeof *room);
    else
        __atomic_store_n(&environ, room, __ATOMIC_RELEASE);
}
