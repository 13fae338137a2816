#include "program/runtime/environ.h"

#include <sys/auxv.h>
#include <unistd.h>

#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/symbols.h"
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

/* On the first stack, the count and the arguments lie before the environment as it began. */
char *const *environ_arguments(char *const *given)
{
    if (!symbols_loader_is_musl())
        return given;
    char *const *end = environ, *const *frame = __builtin_frame_address(0);
    if (end <= frame || (uintptr_t)end >= getauxval(AT_RANDOM) || end[-1])
        return NULL;
    for (char *const *first = end - 1; first > frame; first--) {
        if ((uintptr_t)first[-1] == (uintptr_t)(end - 1 - first))
            return first;
    }
    return NULL;
}
