/* Recognises CPython, whose frames are then noted with every stack. */
#include "program/runtime/languages/language.h"
#include "program/runtime/languages/python/notes.h"
#include "program/runtime/safe/symbols.h"
#include "program/runtime/safe/system.h"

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

static void notice(const struct link_map *object)
{
    struct python python;
    if (python_identify(&(struct python_memory){read_constant, (void *)object}, find_symbol,
                        &python) == PYTHON_SUPPORTED)
        python_adopt(&python);
}

static void join(void)
{
    notice(NULL);
}

const struct language python_inside = {join, notice};
