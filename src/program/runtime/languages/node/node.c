/* Recognises Node, whose functions are then noted with every stack. */
#include "program/runtime/languages/language.h"
#include "program/runtime/languages/node/notes.h"
#include "program/runtime/safe/symbols.h"
#include "program/runtime/safe/system.h"

/* In one object, or with NULL in any. */
static bool read_fact(void *object, const char *symbol, uint32_t *value)
{
    const uint32_t *fact = object ? symbol_find_in(object, symbol) : symbol_find(symbol);
    if (fact)
        *value = *fact;
    return fact;
}

static void notice(const struct link_map *object)
{
    struct v8_layout layout;
    if (v8_identify(read_fact, (void *)object, &layout))
        node_adopt(&layout);
}

static void join(void)
{
    notice(NULL);
}

const struct language node_inside = {join, notice};
