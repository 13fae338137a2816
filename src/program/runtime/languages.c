#include "program/runtime/languages.h"

#include "program/runtime/hotspot.h"
#include "program/runtime/node.h"
#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/python.h"
#include "program/runtime/symbols.h"

#define MOST_OBJECTS 4096

/* In one object, or with NULL in any. */
static uint64_t find_symbol(void *object, const char *name)
{
    return (uintptr_t)(object ? symbol_find_in(object, name) : symbol_find(name));
}

static bool read_constant(void *unused, void *to, uint64_t address, size_t size, bool is_kept)
{
    (void)unused, (void)is_kept;
    cpu_copy(to, (const void *)address, size);
    return true;
}

static bool adopt_python(struct link_map *object)
{
    struct python python;
    return python_identify(&(struct python_memory){read_constant, object}, find_symbol, &python) ==
               PYTHON_SUPPORTED &&
           python_adopt(&python);
}

void languages_join(char *const *arguments)
{
    if (membership.session.flags & SESSION_NATIVE_ONLY)
        return;
    adopt_python(NULL);
    node_ask_for_names(arguments);
}

/* Without the loader's lock, so with checked reads. An object's dynamic section follows its code.
 */
static struct link_map find_object(uintptr_t code)
{
    struct link_map found = {0}, entry = {.l_next = _r_debug.r_map};
    for (int i = 0; i < MOST_OBJECTS && entry.l_next &&
                    memory_read(&entry, (uintptr_t)entry.l_next, sizeof entry) == sizeof entry;
         i++) {
        if (entry.l_addr <= code && code < (uintptr_t)entry.l_ld &&
            (!found.l_ld || entry.l_ld < found.l_ld))
            found = entry;
    }
    return found;
}

bool languages_notice_caller(uintptr_t code)
{
    static _Atomic uintptr_t seen[31];
    if (!link_current() || (membership.session.flags & SESSION_NATIVE_ONLY) ||
        atomic_exchange(&seen[code % COUNT_OF(seen)], code) == code || !link_is_own())
        return false;
    struct link_map object = find_object(code);
    if (!object.l_ld)
        return false;
    hotspot_ask_for_positions(&object);
    return adopt_python(&object);
}

bool languages_allow_timers(void)
{
    return python_is_adopted() || !(membership.session.flags & SESSION_TIMES_ONLY_SCRIPTS);
}
