#include "program/library/rebind.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "program/preload/hooks.h"
#include "program/runtime/symbols.h"

/* Each further attempt takes another thread's loading a library at just that moment. */
#define ATTEMPTS 16

struct object {
    uintptr_t bias, read_only_start, read_only_end;
    const Elf64_Sym *symbols;
    const char *strings;
};

struct pass {
    unsigned long long loads; /* the loader's count of them, before it was last idle */
    bool is_stale;
};

#define HOOK_ENTRY(name) {#name, (void *)hook_##name, &originals.name},
static const struct hook {
    const char *name;
    void *replacement;
    void *_Atomic *original;
} hooks[] = {FOR_EACH_HOOK(HOOK_ENTRY)};

static void *replacement_for(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        if (name[0] == hooks[i].name[0] && strcmp(name, hooks[i].name) == 0)
            return *hooks[i].original ? hooks[i].replacement : NULL;
    }
    return NULL;
}

static void write_slot(const struct object *object, void **slot, void *value)
{
    uintptr_t page_size = getauxval(AT_PAGESZ), page = (uintptr_t)slot & -page_size;
    bool is_protected = page >= (object->read_only_start & -page_size) &&
                        page < (object->read_only_end & -page_size);
    if (is_protected && SYSTEM_CALL(mprotect, page, page_size, PROT_READ | PROT_WRITE) < 0)
        return;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (is_protected)
        SYSTEM_CALL(mprotect, page, page_size, PROT_READ);
}

static void rebind_table(const struct object *object, const Elf64_Rela *table, size_t size)
{
    for (const Elf64_Rela *entry = table; table && entry < table + size / sizeof *table; entry++) {
        uint32_t type = ELF64_R_TYPE(entry->r_info);
        if (type != CPU_RELOCATION_CALL && type != CPU_RELOCATION_ADDRESS)
            continue;
        /* An object that defines the name is libc or another interposer, and keeps its own. */
        const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(entry->r_info)];
        void *replacement = symbol->st_shndx == SHN_UNDEF
                                ? replacement_for(object->strings + symbol->st_name)
                                : NULL;
        if (replacement)
            write_slot(object, (void **)(object->bias + entry->r_offset), replacement);
    }
}

static int rebind_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct pass *pass = context;
    pass->is_stale = info->dlpi_adds != pass->loads;
    pass->loads = info->dlpi_adds;
    if (pass->is_stale)
        return true;

    struct object object = {info->dlpi_addr};
    const Elf64_Dyn *dynamic = NULL;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t start = object.bias + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC) {
            dynamic = (const Elf64_Dyn *)start;
        } else if (segment->p_type == PT_GNU_RELRO) {
            object.read_only_start = start;
            object.read_only_end = start + segment->p_memsz;
        }
    }
    object.symbols = dynamic_address(dynamic, DT_SYMTAB, object.bias);
    object.strings = dynamic_address(dynamic, DT_STRTAB, object.bias);
    if (!object.symbols || !object.strings)
        return false;
    rebind_table(&object, dynamic_address(dynamic, DT_JMPREL, object.bias),
                 dynamic_value(dynamic, DT_PLTRELSZ));
    rebind_table(&object, dynamic_address(dynamic, DT_RELA, object.bias),
                 dynamic_value(dynamic, DT_RELASZ));
    return false;
}

/* What the program's own call would have reached: libc, or a sanitizer in front of it. */
static void *find_original(const char *name)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    Dl_info info;
    const Elf64_Sym *symbol = NULL;
    /* A fixed-address program that takes the function's address gives its own stub instead. */
    if (function && dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
        symbol->st_shndx == SHN_UNDEF)
        function = dlsym(RTLD_NEXT, name);
    if (!function)
        dlerror();
    return function;
}

void rebind_hooks(void)
{
    if (!getauxval(AT_BASE))
        return; /* linked statically: its calls go through no table */
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        if (!*hooks[i].original)
            *hooks[i].original = find_original(hooks[i].name);
    }
    /* An object is listed before it is relocated. dladdr() waits for a dlopen() to finish. */
    struct pass pass = {.is_stale = true};
    for (int attempt = 0; attempt < ATTEMPTS && pass.is_stale; attempt++) {
        Dl_info ignored;
        dladdr(hooks, &ignored);
        dl_iterate_phdr(rebind_object, &pass);
    }
}
