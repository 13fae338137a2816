#include "program/runtime/diversion.h"

#include <string.h>

#include "program/runtime/safe/system.h"
#include "program/runtime/slots.h"

/* A function's older versions have its hash, and so lie near it in the table. */
#define VERSIONS_REACH 8

struct work {
    const struct diversion *list, *end;
    const struct link_map *spared;
    bool is_spared; /* the object being visited */
    bool is_whole;
};

/* The next entry that is a version of the function, or NULL. Start with NULL. */
static Elf64_Sym *next_version(const struct dl_phdr_info *object, const struct diversion *diversion,
                               Elf64_Sym *after)
{
    Elf64_Sym *symbol = (Elf64_Sym *)diversion->definition.symbol;
    if (!*diversion->original || !object_holds(object, symbol))
        return NULL;
    for (Elf64_Sym *at = after ? after + 1 : symbol - VERSIONS_REACH; at <= symbol + VERSIONS_REACH;
         at++) {
        if (object_holds(object, at) && object_holds(object, &at->st_size) &&
            at->st_name == symbol->st_name &&
            object->dlpi_addr + at->st_value == (uintptr_t)*diversion->original)
            return at;
    }
    return NULL;
}

/* The table is opened once for all of them, since every new process pays for this. */
static void divert_definitions(const struct dl_phdr_info *object, void *context)
{
    struct work *work = context;
    work->is_spared = work->spared && object_holds(object, work->spared->l_ld);
    Elf64_Sym *low = NULL, *high = NULL;
    for (const struct diversion *each = work->list; each < work->end; each++) {
        for (Elf64_Sym *at = NULL; (at = next_version(object, each, at));) {
            low = !low || at < low ? at : low;
            high = !high || at > high ? at : high;
        }
    }
    size_t size = low ? (size_t)(high + 1 - low) * sizeof *low : 0;
    if (!low || !object_open(object, low, size, true)) {
        work->is_whole &= !low;
        return;
    }
    for (const struct diversion *each = work->list; each < work->end; each++) {
        for (Elf64_Sym *at = NULL; (at = next_version(object, each, at));)
            __atomic_store_n(&at->st_value, (uintptr_t)each->hook - object->dlpi_addr,
                             __ATOMIC_RELEASE);
    }
    object_open(object, low, size, false);
}

static void divert_slot(const struct dl_phdr_info *object, const struct slot *slot, void *context)
{
    struct work *work = context;
    for (const struct diversion *each = work->list; each < work->end; each++) {
        void *original = *each->original;
        /* A call that has not been bound yet would find the hook. */
        bool is_wrong =
            work->is_spared ? slot->type == CPU_RELOCATION_CALL : *slot->address == original;
        if (original && is_wrong && strcmp(slot->name, each->name) == 0)
            work->is_whole &=
                object_write(object, slot->address, work->is_spared ? original : each->hook);
    }
}

static struct work prepare(const struct diversion *list, size_t count,
                           const struct link_map *spared)
{
    struct work work = {list, list + count, spared, .is_whole = true};
    for (const struct diversion *each = list; each < work.end; each++) {
        const struct definition *found = &each->definition;
        if (found->symbol && ELF64_ST_TYPE(found->symbol->st_info) == STT_FUNC)
            *each->original = (void *)(found->object->l_addr + found->symbol->st_value);
        else
            work.is_whole &= !found->symbol;
    }
    return work;
}

bool diversions_apply(const struct diversion *list, size_t count, const struct link_map *spared)
{
    struct work work = prepare(list, count, spared);
    slots_visit(&(struct slot_visitor){divert_definitions, divert_slot, &work});
    return work.is_whole;
}

void diversions_apply_in(const struct link_map *first, const struct diversion *list, size_t count)
{
    struct work work = prepare(list, count, NULL);
    if (!first)
        slots_visit_in(list->definition.object,
                       &(struct slot_visitor){divert_definitions, NULL, &work});
    for (; first; first = first->l_next)
        slots_visit_in(first, &(struct slot_visitor){divert_definitions, divert_slot, &work});
}
