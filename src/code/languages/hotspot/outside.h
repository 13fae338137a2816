/* A machine as the recorder reads it: through a struct remote. */
#pragma once

#include <glib.h>

#include "code/languages/remote.h"
#include "common/wire/hotspot/vm.h"

struct vm vm_from_outside(struct remote *memory, struct vm_fact_value *facts);

/* Forgets the bytes that have been read. */
void vm_read_afresh(struct vm *vm);

/* These are newly allocated, and empty on failure. */
char *vm_text(struct vm *vm, uint64_t address);
char *vm_symbol(struct vm *vm, uint64_t symbol);
