#include "program/runtime/languages.h"

#include "program/runtime/safe/python.h"
#include "program/runtime/symbols.h"

static uint64_t find_symbol(void *unused, const char *name)
{
    (void)unused;
    return (uintptr_t)symbol_find(name);
}

static bool read_constant(void *unused, void *to, uint64_t address, size_t size, bool is_kept)
{
    (void)unused, (void)is_kept;
    cpu_copy(to, (const void *)address, size);
    return true;
}

void languages_join(void)
{
    if (membership.session.flags & SESSION_NATIVE_ONLY)
        return;
    struct python python;
    if (python_identify(&(struct python_memory){read_constant}, find_symbol, &python) ==
        PYTHON_SUPPORTED)
        python_adopt(&python);
}

bool languages_allow_timers(void)
{
    return python_is_adopted() || !(membership.session.flags & SESSION_TIMES_ONLY_SCRIPTS);
}
