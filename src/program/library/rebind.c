#include "program/library/rebind.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "program/preload/plugins.h"
#include "program/preload/waits.h"
#include "program/runtime/slots.h"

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

static void rebind_slot(const struct dl_phdr_info *object, const struct slot *slot, void *unused)
{
    (void)unused;
    /* An object that defines the name is libc or another interposer, and keeps its own. */
    void *replacement = slot->symbol->st_shndx == SHN_UNDEF && slot->type != CPU_RELOCATION_DATA
                            ? replacement_for(slot->name)
                            : NULL;
    if (replacement)
        object_write(object, slot->address, replacement);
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
    stdio_install_hooks();
    plugins_install_hooks();
    slots_visit(&(struct slot_visitor){.visit = rebind_slot});
}
