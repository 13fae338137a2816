/* Objects on the Java heap. A collector may move them meanwhile, so what is read may be anything.
 */
#pragma once

#include "common/wire/hotspot/vm.h"

/* How one object refers to another. */
struct references {
    bool are_narrow, are_coloured;
    uint64_t base, shift; /* of narrow ones */
};

/* Once the heap has been made. */
struct references vm_learn_references(struct vm *vm);

/* The object that a field refers to, or 0. */
uint64_t vm_follow(struct vm *vm, const struct references *references, uint64_t field);

/* The java.lang.Thread of one of the machine's threads. */
uint64_t vm_thread_object(struct vm *vm, const struct references *references, uint64_t thread);

/* Its offset in the objects of this class; 0 if there is none. */
uint32_t vm_find_field(struct vm *vm, uint64_t class, const char *name);
