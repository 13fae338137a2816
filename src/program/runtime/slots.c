#include "program/runtime/slots.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "program/runtime/safe/memory.h"
#include "program/runtime/safe/symbols.h"
#include "program/runtime/safe/system.h"

/* Each further attempt takes another thread's loading a library at just that moment. */
#define ATTEMPTS 16

struct pass {
    const struct slot_visitor *visitor;
    unsigned long long loads; /* the loader's count of them, before it was last idle */
    bool is_stale;
};

static const Elf64_Phdr *find_segment(const struct dl_phdr_info *object, uint32_t type,
                                      const void *holding)
{
    for (const Elf64_Phdr *at = object->dlpi_phdr; at < object->dlpi_phdr + object->dlpi_phnum;
         at++) {
        if (at->p_type == type &&
            (!holding || (uintptr_t)holding - (object->dlpi_addr + at->p_vaddr) < at->p_memsz))
            return at;
    }
    return NULL;
}

bool object_holds(const struct dl_phdr_info *object, const void *address)
{
    return address && find_segment(object, PT_LOAD, address);
}

bool object_open(const struct dl_phdr_info *object, const void *start, size_t size, bool is_open)
{
    const Elf64_Phdr *segment = find_segment(object, PT_LOAD, start);
    const Elf64_Phdr *sealed = find_segment(object, PT_GNU_RELRO, NULL);
    if (!segment)
        return false;
    uintptr_t page_size = getauxval(AT_PAGESZ), page = (uintptr_t)start & -page_size;
    uintptr_t sealed_start = sealed ? object->dlpi_addr + sealed->p_vaddr : 0;
    bool is_protected =
        !(segment->p_flags & PF_W) || (sealed && page >= (sealed_start & -page_size) &&
                                       page < ((sealed_start + sealed->p_memsz) & -page_size));
    int access = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) | (is_open ? PROT_WRITE : 0);
    return !is_protected ||
           SYSTEM_CALL(mprotect, page, (uintptr_t)start + size - page, access) >= 0;
}

bool object_write(const struct dl_phdr_info *object, void **address, void *value)
{
    if (!object_open(object, address, sizeof *address, true))
        return false;
    __atomic_store_n(address, value, __ATOMIC_RELEASE);
    object_open(object, address, sizeof *address, false);
    return true;
}

static void visit_table(const struct slot_visitor *visitor, const struct dl_phdr_info *object,
                        const Elf64_Dyn *dynamic, bool is_of_calls)
{
    uintptr_t bias = object->dlpi_addr;
    const Elf64_Sym *symbols = dynamic_address(dynamic, DT_SYMTAB, bias);
    const char *strings = dynamic_address(dynamic, DT_STRTAB, bias);
    const Elf64_Rela *table = dynamic_address(dynamic, is_of_calls ? DT_JMPREL : DT_RELA, bias);
    size_t count = dynamic_value(dynamic, is_of_calls ? DT_PLTRELSZ : DT_RELASZ) / sizeof *table;
    /* Those that name no symbol come first, and are most of a large program's. */
    size_t first = is_of_calls ? 0 : dynamic_value(dynamic, DT_RELACOUNT);
    for (size_t i = first; symbols && strings && table && i < count; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        struct slot slot = {(void **)(bias + table[i].r_offset), symbol, strings + symbol->st_name,
                            ELF64_R_TYPE(table[i].r_info)};
        if ((slot.type == CPU_RELOCATION_CALL || slot.type == CPU_RELOCATION_ADDRESS ||
             slot.type == CPU_RELOCATION_DATA) &&
            (uintptr_t)slot.address % sizeof(void *) == 0)
            visitor->visit(object, &slot, visitor->context);
    }
}

static void visit_tables(const struct slot_visitor *visitor, const struct dl_phdr_info *object)
{
    const Elf64_Phdr *segment = find_segment(object, PT_DYNAMIC, NULL);
    if (segment && visitor->enter)
        visitor->enter(object, visitor->context);
    if (!segment || !visitor->visit)
        return;
    const Elf64_Dyn *dynamic = (const Elf64_Dyn *)(object->dlpi_addr + segment->p_vaddr);
    visit_table(visitor, object, dynamic, true);
    visit_table(visitor, object, dynamic, false);
}

void slots_visit_in(const struct link_map *object, const struct slot_visitor *visitor)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)object->l_addr;
    if (memory_is_readable(header, sizeof *header) && header->e_ident[EI_MAG1] == ELFMAG1 &&
        header->e_phentsize == sizeof(Elf64_Phdr))
        visit_tables(visitor,
                     &(struct dl_phdr_info){object->l_addr, object->l_name,
                                            (const void *)(object->l_addr + header->e_phoff),
                                            header->e_phnum});
}

static int visit_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct pass *pass = context;
    pass->is_stale = object->dlpi_adds != pass->loads;
    pass->loads = object->dlpi_adds;
    if (!pass->is_stale)
        visit_tables(pass->visitor, object);
    return pass->is_stale;
}

void slots_visit(const struct slot_visitor *visitor)
{
    /* An object is listed before it is relocated. dladdr() waits for a dlopen() to finish. */
    struct pass pass = {visitor, .is_stale = true};
    for (int attempt = 0; attempt < ATTEMPTS && pass.is_stale; attempt++) {
        Dl_info ignored;
        dladdr(slots_visit, &ignored);
        dl_iterate_phdr(visit_object, &pass);
    }
}
