#include "code/languages/hotspot/outside.h"

#include <string.h>

#define LONGEST_TEXT 127

static bool read_remote(void *remote, void *to, uint64_t address, size_t size)
{
    return remote_read(remote, to, address, size);
}

struct vm vm_from_outside(struct remote *memory, struct vm_fact_value *facts)
{
    return (struct vm){read_remote, memory, facts};
}

void vm_read_afresh(struct vm *vm)
{
    struct remote *memory = vm->context;
    remote_begin(memory, memory->tid);
}

char *vm_text(struct vm *vm, uint64_t address)
{
    char text[LONGEST_TEXT + 1] = "";
    for (size_t i = 0; address && i < LONGEST_TEXT && (i == 0 || text[i - 1]); i++)
        text[i] = (char)vm_read(vm, address + i, 1);
    return g_strdup(text);
}

char *vm_symbol(struct vm *vm, uint64_t symbol)
{
    size_t length = vm_get(vm, symbol, VM_SYMBOL_LENGTH);
    char *text = g_malloc0(length + 1);
    vm->has_failed |=
        !remote_read(vm->context, text, symbol + vm_fact(vm, VM_SYMBOL_TEXT), length) ||
        strlen(text) != length;
    return text;
}
